"""Small SBML models for tests."""

import libsbml

import sojourn


class Builder:
    """A model with the species A (a concentration of 5) and B (an amount of 0) in a compartment of size 2."""

    def __init__(self, level=3, version=1):
        self.document = libsbml.SBMLDocument(level, version)
        self.model = self.document.createModel()
        self.make("Compartment", Id="cell", Size=2.0, Constant=True)
        self.species("A", InitialConcentration=5.0)
        self.species("B", InitialAmount=0.0, HasOnlySubstanceUnits=True)
        self.make("Parameter", Id="k", Value=0.7, Constant=False)

    def make(self, kind, parent=None, **attributes):
        element = getattr(parent or self.model, f"create{kind}")()
        for name, value in attributes.items():
            getattr(element, f"set{name}")(libsbml.parseL3Formula(value) if name == "Math" else value)
        return element

    def species(self, name, **attributes):
        plain = {"HasOnlySubstanceUnits": False, "BoundaryCondition": False, "Constant": False}
        return self.make("Species", Id=name, Compartment="cell", **plain | attributes)

    def reaction(self, law, reactant="A", count=1.0, **attributes):
        reaction = self.make("Reaction", **{"Id": "r", "Reversible": False, "Fast": False} | attributes)
        self.make("Reactant", reaction, Species=reactant, Stoichiometry=1.0, Constant=True)
        self.make("Product", reaction, Species="B", Stoichiometry=count, Constant=True)
        return self.make("KineticLaw", reaction, Math=law)

    def event(self, trigger, variable, value, initial=False):
        event = self.make("Event", UseValuesFromTriggerTime=True)
        self.make("Trigger", event, Math=trigger, InitialValue=initial, Persistent=True)
        self.make("EventAssignment", event, Variable=variable, Math=value)
        return event

    def load(self, folder):
        (folder / "m.xml").write_text(libsbml.writeSBMLToString(self.document))
        return sojourn.load(folder / "m.xml")
