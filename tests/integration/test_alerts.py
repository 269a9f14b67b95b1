"""The alert rules, and health's metrics, as Prometheus' own tool reads them."""

import re
from dataclasses import asdict

import yaml

from plugins.plugin_utils._conditions import output
from tests.lab import programs
from tests.lab.shell import REPOSITORY, run
from tests.model.situation import cluster

RULES = REPOSITORY / "docs/alerts.yml"


def test_a_dead_member_and_a_missing_backup_raise_alerts(tmp_path):
    plan, promtool = cluster("stacked", 3).kill(3).play("health").plan(), programs.promtool()
    text = output.metrics(list(map(output.as_json, plan.conditions)), asdict(plan.overview), 0)
    run(promtool, "check", "metrics", stdin=text)
    series = [
        {"series": name, "values": f"{value}x30"} for name, value in re.findall(r"(?m)^(q.*) (\S+)$", text)
    ]
    firing = [
        {"labels": f'{{alertname="{name}"}}', "value": 1}
        for name in ("ControlPlaneUnhealthy", "ControlPlaneBackupOld")
    ]
    check = {
        "expr": 'group by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "25m",
        "exp_samples": firing,
    }
    case = {"interval": "1m", "input_series": series, "promql_expr_test": [check]}
    (tmp_path / "test.yml").write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": [case]}))
    assert "SUCCESS" in run(promtool, "test", "rules", tmp_path / "test.yml")
