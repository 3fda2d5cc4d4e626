"""The two further questions for each category, each after the heading that its answer gets."""

from django.utils.translation import gettext_lazy as _

from fragments.taxonomy import Category

FOLLOW_UPS = {
    Category.K1: (
        (_("Where it comes in the job"), _("What comes just before this step, and just after?")),
        (_("Without it"), _("What happens if it is left out, or done in another order?")),
    ),
    Category.K2: (
        (_("Hands and body"), _("Where are your hands, your feet and your weight as you do it?")),
        (_("How it feels when right"), _("How does it feel when you have got it right?")),
    ),
    Category.K3: (
        (_("Judging the moment"), _("How do you judge the moment, or keep the pace?")),
        (_("Too soon or too late"), _("What happens if you are too soon, or too late?")),
    ),
    Category.K4: (
        (_("How this machine differs"), _("Which machine is it, and how do the others differ?")),
        (_("What changes it"), _("Has a repair, a new part or the season ever changed it?")),
    ),
    Category.K5: (
        (_("Telling the material"), _("How can you tell such material from the usual kind?")),
        (_("Where it turns up"), _("Does it go with a supplier, an age or the weather?")),
    ),
    Category.K6: (
        (_("The tool"), _("Which tool is it, and how do you hold it or alter it?")),
        (_("What to take care of"), _("What could be damaged, or who hurt, if it slipped?")),
    ),
    Category.K7: (
        (_("Compared with normal"), _("What is it like, and what is it like when all is well?")),
        (_("Where to notice it"), _("Where do you stand to notice it, and what can mask it?")),
    ),
    Category.K8: (
        (_("Good and nearly good"), _("How does a good one differ from one that is nearly good?")),
        (_("How to look"), _("Where do you look, and in what light?")),
    ),
    Category.K9: (
        (_("The amounts"), _("What numbers or amounts do you go by?")),
        (_("How far it holds"), _("How often does it hold, and how do you see that it has not?")),
    ),
    Category.K10: (
        (_("Other causes"), _("What else could the cause have been?")),
        (_("Telling them apart"), _("Which check tells those causes apart?")),
    ),
    Category.K11: (
        (_("Time in hand"), _("How long do you have, from the very first sign?")),
        (_("False alarms"), _("What looks the same, but comes to nothing?")),
    ),
    Category.K12: (
        (_("The point to stop"), _("What tells you that it is time to stop and check, or ask?")),
        (_("Where to turn"), _("What do you check, or which job do you call on?")),
    ),
    Category.K13: (
        (_("When it is needed"), _("At which moments in the job does it help most?")),
        (_("How others can help"), _("What can the people nearby do that helps?")),
    ),
    Category.K14: (
        (_("Who needs to know"), _("Which jobs need to know, and by when?")),
        (_("Knowing they have it"), _("How do you know that they have understood?")),
    ),
    Category.K15: (
        (_("The lesson"), _("What should someone take from the story or the custom?")),
        (_("What still holds"), _("What has changed since then, and what still holds?")),
    ),
    Category.K16: (
        (_("What is at stake"), _("Who could be affected, and how?")),
        (_("Where the line is"), _("Where is the line, and who should hear when it is near?")),
    ),
    Category.K17: (
        (_("The trade"), _("What is given up, and what is gained by it?")),
        (_("What would tip it"), _("What would make you choose the other way?")),
    ),
}
