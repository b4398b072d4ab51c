"""What every floor uses: errors, options, seeds, and ways to show and write results."""
