"""Word lists that help to choose a tag's name among its own discriminant words. All are folded."""

# What follows these is usually a noun phrase: English, French, Spanish, Italian, Portuguese, German, Dutch.
_DETERMINERS = """
    the a an our your my his her their its this these any no some each every of for with
    le la les l un une des du de d au aux ce cet cette ces son sa ses notre nos votre vos ton ta tes leur en
    el los las una del il lo gli della um uma der die das den dem ein eine einer het een
"""

# Nouns that writers use as headings, in the singular, in English and then French.
_HEADINGS = """
    access accessory accommodation activity address admission advantage aim allergy ambience amenity analysis
    appearance application approach architecture assembly atmosphere audience availability award background
    battery bedroom benefit biography booking budget cancellation capacity care cast cause certification
    character cleaning climate company compatibility compensation composition conclusion condition
    construction contact context contraindication contribution cooking cost course culture damage deadline decor
    degree delivery departure deposit description design diagnosis dimension direction discussion dosage
    dose drink duration duty education eligibility ending engine entertainment environment equipment evaluation
    examination excursion experience experiment exterior facility fee finding food funding goal guarantee
    history host implication indication ingredient installation instruction insurance interaction interior
    itinerary language layout liability limitation location maintenance material meal medication menu method
    mission music neighborhood neighbourhood nutrition objective option origin outcome overview packaging parking
    participant payment performance plot policy precaution preparation prerequisite price privacy problem
    procedure profile prognosis purpose qualification refund registration requirement
    responsibility result risk role rule safety salary schedule service setting shipping skill
    specification staff storage story summary supplement surroundings symptom task team termination transit
    transport transportation treatment usage verdict warning warranty

    acces accueil activite adresse ambiance analyse animation annulation assurance avantage cadre candidature
    chambre competence composition confort conservation contexte cuisson delai depart diplome duree entreprise
    entretien environnement equipe equipement formalite formation garantie hebergement histoire horaire intrigue
    itineraire livraison localisation logement loisir materiau methode objectif paiement posologie poste prestation
    prix profil quartier recrutement reglement regle remuneration repas responsabilite restauration resultat
    salaire securite situation tarif traitement
"""

DETERMINERS = frozenset(_DETERMINERS.split())
HEADINGS = frozenset(_HEADINGS.split())


def is_heading(word: str) -> bool:
    return any(form in HEADINGS for form in (word, word.removesuffix("s"), word.removesuffix("ies") + "y"))
