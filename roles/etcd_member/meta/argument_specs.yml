---
argument_specs:
  main:
    short_description: Join the host to etcd as a learner and promote it, or remove its member
    description:
      - Hosts take turns, with or without C(serial). After a failure, the others fail without being touched.
      - A learner that does not start or catch up is removed again. A voter is no change.
      - A removal hands over leadership, and is refused if it would risk the quorum. It takes no snapshot,
        and neither stops etcd nor moves its clients away.
    options:
      etcd_member_voter:
        description: A host whose member votes and stays. etcd is asked from there, with that host's keys.
        required: true
      etcd_member_peer_urls:
        description: The member's peer URLs.
        type: list
        elements: str
        required: true
      etcd_member_state:
        description: Whether the host is to be a voter, or no member.
        choices: [present, absent]
        default: present
      etcd_member_name:
        description: The C(--name) with which it joins. The default is the host's inventory name.
      etcd_member_start_tasks:
        description: Your task file that starts etcd with C(etcd_member_initial_cluster) and the state
          C(existing), and does not wait for it.
        default: start-etcd.yml
      etcd_member_timeout:
        description: Seconds for which the learner may make no progress.
        type: float
        default: 240
