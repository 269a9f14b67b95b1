"""The cluster as the planners see it. It adds which host is which Node."""

from __future__ import annotations

import pickle
from dataclasses import replace

from ...module_utils._contract.observation import Node
from .members import Members


class Cluster(Members):
    def draft(self) -> Cluster:
        # Several times faster than copy.deepcopy.
        return replace(self, observed=pickle.loads(pickle.dumps(self.observed)), done=set(self.done))

    def node_of(self, name: str) -> Node | None:
        nodes = self.api.nodes
        if self.host(name).pki.node_name:
            return nodes.get(self.node_name(name))
        return self.node_at(self.node_name(name), self.address(name))

    def node_at(self, node_name: str, address: str) -> Node | None:
        """The Node of a machine that cannot say which is its own."""
        nodes = self.api.nodes
        if node_name in nodes:
            return nodes[node_name]
        if self._node_names is None:
            self._node_names = {}
            for name, node in nodes.items():
                for each in node.addresses:
                    self._node_names.setdefault(each, []).append(name)
        return next((nodes[name] for name in self._node_names.get(address, ()) if name in nodes), None)

    def register(self, name: str) -> Node:
        """Give the host its Node, at its address, as its kubelet would."""
        node = self.api.nodes.setdefault(self.node_name(name), Node(self.node_name(name), []))
        node.addresses, self._node_names = [self.address(name)], None
        return node
