"""A path through the model, lived through by real etcd. Any difference between the two is an error."""

import itertools
import shutil

from plugins.module_utils._contract.errors import QuorateError
from plugins.module_utils._etcd import membership, survey
from plugins.module_utils._etcd.client import Client, EtcdError
from plugins.module_utils._system.wait import Deadline
from plugins.plugin_utils._plan import flows
from tests.lab.shell import LabError, wait_until
from tests.model import etcd_rules
from tests.model.calls import Failed, etcd as modelled
from tests.model.world import host, peer_url

# For what is to happen. What is not to happen gets less, since the modules keep trying until then.
PATIENCE, BRIEFLY = 60, 2
NOWHERE = "10.0.9.9"


class Difference(AssertionError):
    pass


def _eventually(what, condition):
    try:
        wait_until(what, condition, PATIENCE)
    except LabError as error:
        raise Difference(str(error)) from None


def _running(world):
    """The ID of the data that runs at each address, be it of a member or of a removed one."""
    return {m.address: m.data for m in world.machines.values() if m.data and m.runs("etcd")}


def _refusal(handler, world, operation):
    """Why the model's module refuses, when called on the host of a live voter."""
    world = world.copy()
    try:
        handler(world, next(m for m in world.machines.values() if world.voter_for(m)), operation)
    except Failed as failure:
        return str(failure)
    return ""


class Replay:
    """Takes an empty cluster. `compared` lists each request as (who was asked, what, the refusal)."""

    def __init__(self, cluster, version):
        self.cluster, self.version = cluster, version
        self.compared = []
        # By the model's address.
        self._nodes, self._data, self._ids = {}, {}, {}
        self._written = []

    def run(self, path):
        state = path[0]
        try:
            self._found(state.world)
            self._compare(state.world)
            for before, state in itertools.pairwise(path):
                self._follow(before, state)
        except Difference as difference:
            raise Difference("\n  ".join([str(difference), *state.trace])) from None

    def _node(self, address):
        if address not in self._nodes:
            self._nodes[address] = self.cluster.node()
        return self._nodes[address]

    def _found(self, world):
        for voter in world.voters:
            self._node(voter.address)
            self._data[voter.address] = voter.id
        self.cluster.bootstrap()
        self._ids = {voter.id: self._node(voter.address).id for voter in world.voters}
        for learner in (member for member in world.members if member.learner):
            self._ids[learner.id] = self._add(world, learner.address, PATIENCE)["member_id"]
            if learner.name:
                self._start(world, learner.address, learner.id)
        self._run_processes(world)

    def _follow(self, before, after):
        old, new = before.world, after.world
        events = after.trace[len(before.trace) :]
        part = before.parts[0] if before.parts and not events[0].startswith("FAULT") else None
        if part and part.handler in (modelled.add_learner, modelled.promote, modelled.remove_member):
            self._call(part, old, new, failure=events[0] if events[0].startswith("failed") else "")
        restarted = [
            machine.address
            for name, machine in new.machines.items()
            if "etcd" in machine.pending - old.machines[name].pending and machine.address in _running(old)
        ]
        for address in restarted:
            self._node(address).kill()
        if restarted or (old.members, _running(old)) != (new.members, _running(new)):
            self._run_processes(new)
            self._compare(new)
        elif old.leader != new.leader:
            self._lead(new)

    def _access(self, world):
        voters = world.live_voters or world.voters
        return [self._node(voter.address).url for voter in voters], self.cluster.tls

    def _add(self, world, address, seconds, **options):
        urls = [self._node(address).peer_url]
        return membership.add_learner(*self._access(world), urls, Deadline(seconds), **options)

    def _promote(self, world, address, seconds):
        return membership.promote(*self._access(world), [self._node(address).peer_url], Deadline(seconds))

    def _remove(self, world, member, seconds, **options):
        return membership.remove(
            *self._access(world), Deadline(seconds), member_id=self._ids[member.id], **options
        )

    def _agree(self, what, refusal, request):
        """Make a request through the real module, which is given its time."""
        try:
            result, real = request(BRIEFLY if refusal else PATIENCE), ""
        except QuorateError as error:
            result, real = None, str(error)
        if bool(real) != bool(refusal):
            raise Difference(f"{what}: the model says {refusal or 'yes'!r}, the module {real or 'yes'!r}")
        self.compared.append(("module", what.split()[0], refusal))
        return result

    def _call(self, part, old, new, failure):
        """A call of the path itself."""
        args, refusal = vars(part.call.operation), failure.rpartition(": ")[2]
        if refusal.endswith("is unreachable") or (refusal.startswith("no voter") and old.leader):
            # It fails for its host's sake, and etcd is never asked.
            return
        address = host(args["peer_urls"][0]) if args.get("peer_urls") else ""
        if part.handler is modelled.add_learner:
            added = self._agree(f"add {address}", refusal, lambda t: self._add(old, address, t))
            if added:
                self._ids[new.member_at(address).id] = added["member_id"]
        elif part.handler is modelled.promote:
            self._agree(f"promote {address}", refusal, lambda t: self._promote(old, address, t))
        elif member := next(
            (m for m in old.members if m.id == args.get("member_id") or m.address == address), None
        ):
            preferred = [self._ids[each] for each in args.get("prefer_leaders", ())]
            options = {"only_learner": args.get("only_learner", False), "prefer_leaders": preferred}
            if old.leader:
                self._lead(old)
            self._agree(
                f"remove {member.address}", refusal, lambda t: self._remove(old, member, t, **options)
            )
            if not refusal and old.leader == member.id:
                self._compare_successor(new, preferred)

    def _compare_successor(self, world, preferred):
        """Which of the preferred ones it is, the model leaves open. Nobody has waited for an election."""
        leader = f"{self._node(world.live_voters[0].address).status().get('leader', 0):x}"
        live = [self._ids[voter.id] for voter in world.live_voters]
        if leader not in ([each for each in live if each in preferred] or live):
            raise Difference(f"6: the leader has left, and no voter that stays has its place ({leader})")
        self.compared.append(("module", "hand over", ""))

    def _start(self, world, address, data):
        node = self._node(address)
        if self._data.get(address) != data:
            shutil.rmtree(node.data_dir, ignore_errors=True)
            self._data[address] = data
        nodes = [self._node(member.address) for member in world.members]
        node.start(",".join(f"{each.name}={each.peer_url}" for each in nodes))
        if not node.data_dir.exists() or not any(voter.id == data for voter in world.voters):
            # Until it has its data, it is not yet what the model calls started.
            _eventually(f"{address} to start", lambda: node.process.poll() is not None or self._answers(node))

    def _answers(self, node):
        try:
            with Client(node.url, self.cluster.tls) as client:
                return client.status(BRIEFLY)
        except QuorateError:
            return None

    def _run_processes(self, world):
        wanted, members = _running(world), {member.id for member in world.members}
        for address, node in self._nodes.items():
            if node.process and wanted.get(address) != self._data[address]:
                node.kill()
                node.process = None
        for address, data in wanted.items():
            node = self._node(address)
            # As systemd or the kubelet would, since a joining node exits if no peer answers.
            code = node.process.poll() if node.process else -1
            if code is not None and (code < 0 or data in members):
                self._start(world, address, data)
            if data not in members and world.leader:
                _eventually(f"the removed {address} to exit", lambda n=node: n.process.poll() is not None)

    def _compare(self, world):
        if not world.leader:
            for voter in world.live_voters:
                node = self._node(voter.address)
                _eventually("quorum to be lost", lambda n=node: not getattr(self._answers(n), "leader", None))
            self._agree("add with no quorum", "no quorum", lambda t: self._add(world, NOWHERE, t))
            return
        _eventually("the survey to show the model's members", lambda: self._survey_agrees(world))
        self._lead(world)
        self._write(world)
        self._ask_modules(world)
        self._ask_etcd(world)

    def _survey_agrees(self, world):
        self._run_processes(world)
        try:
            members = survey.survey(*self._access(world), PATIENCE)["members"]
        except QuorateError as error:
            raise LabError(str(error)) from None
        heard = {
            peer for m in members if m["healthy"] and not m["is_learner"] for peer in m["active_peers"] or ()
        }
        real = {
            m["id"]: (m["is_learner"], m["started"], m["healthy"], m["healthy"] or m["id"] in heard)
            for m in members
        }
        model = {self._ids[m.id]: (m.learner, bool(m.name), *[m in world.running] * 2) for m in world.members}
        if real != model:
            raise LabError(f"(learner, started, healthy, alive) is {real}, and in the model {model}")
        return True

    def _leader(self, world):
        return self._node(next(voter.address for voter in world.voters if voter.id == world.leader))

    def _lead(self, world):
        """The model's elections are arbitrary, so their result is imposed."""
        node = self._leader(world)

        def leads():
            if self.cluster.leader() is not node:
                self.cluster.leader().ctl("move-leader", self._ids[world.leader])
            return self.cluster.leader() is node

        _eventually(f"{world.leader} to lead", leads)

    def _write(self, world):
        node, key = self._leader(world), f"replay/{len(self._written)}"
        _eventually("a write", lambda: node.ctl("put", key, "x"))
        self._written.append(key)
        lost = set(self._written) - set(node.ctl("get", "--prefix", "--keys-only", "replay/").split())
        if lost:
            raise Difference(f"acknowledged writes are lost: {sorted(lost)}")

    def _ask_modules(self, world):
        """Requests that the path does not make, in check mode."""
        refusal = _refusal(modelled.add_learner, world, flows.AddLearner("", [peer_url(NOWHERE)], "new"))
        self._agree(f"add {NOWHERE}", refusal, lambda _: self._add(world, NOWHERE, PATIENCE, check_mode=True))
        for member in world.members:
            self._agree(
                f"remove {member.address}",
                _refusal(modelled.remove_member, world, flows.RemoveMember(member.id)),
                lambda _, each=member: self._remove(world, each, PATIENCE, check_mode=True),
            )
            refusal = _refusal(modelled.promote, world, flows.Promote([peer_url(member.address)], 0))
            if refusal:
                self._agree(
                    f"promote {member.address}",
                    refusal,
                    lambda t, m=member: self._promote(world, m.address, t),
                )

    def _ask_etcd(self, world):
        """With no module in between: all that etcd is said to refuse, and the addition of a learner."""
        with Client(self._leader(world).url, self.cluster.tls) as client:
            for address in (NOWHERE, world.voters[0].address):
                refusal = etcd_rules.add_learner(world, address, self.version)
                added = self._send(
                    f"add {address}", refusal, client.add_learner, [self._node(address).peer_url]
                )
                if added:
                    self._send(f"remove {address}", "", client.remove, added.id)
            for member in world.members:
                for what, refusal, request in (
                    ("promote", etcd_rules.promote(member), client.promote),
                    ("remove", etcd_rules.remove(world, member), client.remove),
                ):
                    if refusal:
                        self._send(f"{what} {member.address}", refusal, request, self._ids[member.id])

    def _send(self, what, refusal, request, argument):
        results = []

        def answered():
            try:
                results.append((request(argument, PATIENCE), ""))
            except EtcdError as error:
                # For five seconds after a member has connected, this is the answer to most things.
                if etcd_rules.UNHEALTHY in error.reason and refusal != etcd_rules.UNHEALTHY:
                    raise LabError(error.reason) from None
                # An ID comes from the URL and the second, so it may be that of the learner just removed.
                if what.startswith("add") and "member not found" in error.reason:
                    raise LabError(error.reason) from None
                results.append((None, error.reason))
            return True

        _eventually(f"etcd to answer {what} with {refusal or 'yes'!r}", answered)
        ((result, real),) = results
        if bool(real) != bool(refusal) or refusal not in real:
            raise Difference(f"{what}: the model says {refusal or 'yes'!r}, etcd {real or 'yes'!r}")
        self.compared.append(("etcd", what.split()[0], refusal))
        return result
