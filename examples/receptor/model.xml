<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level2/version4" level="2" version="4">
  <model id="receptor">
    <listOfCompartments>
      <compartment id="cell" size="1"/>
    </listOfCompartments>
    <listOfSpecies>
      <species id="R" compartment="cell" initialAmount="1" hasOnlySubstanceUnits="true"/>
      <species id="P" compartment="cell" initialAmount="0" hasOnlySubstanceUnits="true"/>
    </listOfSpecies>
    <listOfParameters>
      <parameter id="dose" value="1"/>
      <parameter id="k_on" value="1"/>
      <parameter id="k_off" value="1"/>
    </listOfParameters>
    <listOfReactions>
      <reaction id="activate" reversible="false">
        <listOfReactants><speciesReference species="R"/></listOfReactants>
        <listOfProducts><speciesReference species="P"/></listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML"><apply><times/><ci>k_on</ci><ci>dose</ci><ci>R</ci></apply></math>
        </kineticLaw>
      </reaction>
      <reaction id="reset" reversible="false">
        <listOfReactants><speciesReference species="P"/></listOfReactants>
        <listOfProducts><speciesReference species="R"/></listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML"><apply><times/><ci>k_off</ci><ci>P</ci></apply></math>
        </kineticLaw>
      </reaction>
    </listOfReactions>
  </model>
</sbml>
