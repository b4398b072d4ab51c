"""How tightly each method is held, and when a lane changes from one to the other."""

from .native.plan import MAX_STEPS_TO_SETTLE, Control, Elimination
from .program import Program

# Nonlinear dynamics can amplify local errors, so the explicit method is held tighter than the accuracy asked for. The
# implicit one damps most of its error, and estimates that of its lower order.
EXPLICIT_SHARE = 0.1
IMPLICIT_SHARE = 2.0
# The h |J| from which stability, and not accuracy, sets an explicit step. Along a chain of stages, as in most moment
# equations, accuracy alone allows longer steps.
STIFF_STEP = 1.0
STIFF_STEP_OF_MOMENTS = 2.0
USUAL_COST = 2.5  # of an implicit step, in explicit ones, if the factors are about as sparse as the kernel
STEPS_BETWEEN_TESTS = 8


def step_control(program: Program, tolerance: float, most_steps: int, elimination: Elimination | None) -> Control:
    """Dear factors only delay a change to the implicit method, so a solve that needs none is the same without them."""
    is_ode = not program.is_of_moments
    dearness = 1
    if elimination:
        explicit_work = 6 * len(program.table) + 50 * program.states
        dearness += (3 * elimination.updates.size + 16 * elimination.factor_count) // int(
            USUAL_COST * explicit_work + 1
        )
    steps_worth_a_change = 20 + program.states if is_ode else 100 + 8 * program.states
    return Control(
        explicit_tolerance=tolerance * EXPLICIT_SHARE if is_ode else tolerance,
        implicit_tolerance=tolerance * IMPLICIT_SHARE if is_ode else tolerance,
        # At a tight tolerance, a step far shorter than that already shows that a fast state sets it.
        stiff_step=min(STIFF_STEP if is_ode else STIFF_STEP_OF_MOMENTS, 100 * tolerance**0.25),
        mild_step=USUAL_COST * dearness * min(1.0, 100 * tolerance**0.25),
        steps_worth_a_change=dearness * min(steps_worth_a_change, 4000),
        explicit_test_interval=STEPS_BETWEEN_TESTS * dearness,
        implicit_test_interval=2 * STEPS_BETWEEN_TESTS,
        most_steps=most_steps,
        most_steps_to_settle=min(most_steps, MAX_STEPS_TO_SETTLE),
    )
