"""`metis member`"""

from argparse import ArgumentParser, Namespace

from django.conf import settings
from django.utils import timezone

from audit.doors import commands
from audit.people import invitations, members
from audit.people.roles import Role


class Command(commands.Command):
    help = "Add, invite, list and remove a workspace's members."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = self.add_verb(parser, "add", self.add)
        add.add_argument("uri", metavar="URI", help="human:NAME, agent:NAME or service:NAME")
        add.add_argument(
            "--role", action="extend", nargs="+", required=True, help=", ".join(Role.values)
        )
        add.add_argument("--name", help='replaces any that they have; "" clears it')
        add.add_argument("--email", help='replaces any that they have; "" clears it')
        invite = self.add_verb(parser, "invite", self.invite, "uri")
        invite.add_argument(
            "--days", type=int, help=f"until it expires; default: {invitations.USUAL_DAYS}"
        )
        self.add_verb(parser, "list", self.list)
        self.add_verb(parser, "remove", self.remove, "uri").add_argument("--reason")

    def add(self, options: Namespace) -> None:
        """Give a participant roles, beside any that they hold."""
        member = self.call(members.add_member, roles=options.role, display_name=options.name)
        self._changed(member, f"{member.uri} holds: {', '.join(member.roles)}.")

    def invite(self, options: Namespace) -> None:
        """Make a link and a code, with which a member chooses their password once."""
        made = self.call(invitations.invite)
        self.show(
            made,
            f"Link: {made.url}\n"
            f"Code: {made.code}, to type at {settings.METIS_BASE_URL}{invitations.JOIN_PATH}\n"
            f"It works once, until {timezone.localtime(made.expires_at):%Y-%m-%d %H:%M %Z}. "
            f"Whoever uses it becomes {options.uri}, so hand it to them yourself.",
        )

    def list(self, options: Namespace) -> None:
        """List the members and their roles."""
        found = members.list_members(self.operator())
        rows = ([m.uri, ", ".join(m.roles), m.display_name, m.email] for m in found)
        self.show(
            found, commands.as_table(["uri", "roles", "name", "email"], rows, "No members yet.")
        )

    def remove(self, options: Namespace) -> None:
        """Take all of a member's roles, and end their keys in this workspace."""
        member = self.call(members.remove_member)
        self._changed(member, f"{member.uri} is no longer a member.")

    def _changed(self, member: members.Member, said: str) -> None:
        self.show(member, f"{said}\nWarning: {member.note}" if member.note else said)
