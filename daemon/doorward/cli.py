"""The `doorward-daemon` command."""

from doorward.command_line import PackageGroup

main = PackageGroup("doorward.commands", "Run, check and look after one Doorward door.")
