"""The `doorward` command."""

from doorward.command_line import PackageGroup

main = PackageGroup("doorward_trainer.commands", "Set up a Doorward site, enrol people, train and measure.")
