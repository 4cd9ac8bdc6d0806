import json
import re
import tomllib
from pathlib import Path

from doorward.link.messages import CHANNELS, json_schema
from doorward.verify.evidence import EXPERTS, EXPERTS_OF_TRAIT

FOLDER = Path(__file__).parents[2] / "deploy" / "dashboards"
INPUTS = tomllib.loads((FOLDER / "telegraf.conf").read_text())["inputs"]["mqtt_consumer"]


def stored_names(table):
    """Telegraf's JSON parser keeps numbers and the keys that it is told of; `_` joins nested keys."""
    if table["data_format"] == "value":
        return {"door", "value"}
    properties = json_schema(table["topics"][0].removeprefix("doorward/v1/+/"))["properties"]
    told = {*table.get("tag_keys", ()), *table.get("json_string_fields", ())}
    assert told <= properties.keys() - {"person"}
    names = {"door", *told}
    for name, schema in properties.items():
        types = {each.get("type") for each in schema.get("anyOf", [schema])}
        if "object" in types:
            names |= {f"{name}_{key}" for key in (*EXPERTS, *EXPERTS_OF_TRAIT, "fused")}
        elif types & {"number", "integer"}:
            names.add(name)
    return names


def test_telegraf_reads_real_topics_and_tags_each_with_its_door():
    for table in INPUTS:
        assert [rule["topic"] for rule in table["topic_parsing"]] == table["topics"]
        for rule in table["topic_parsing"]:
            assert rule["topic"].removeprefix("doorward/v1/+/") in CHANNELS
            assert dict(zip(rule["topic"].split("/"), rule["tags"].split("/"), strict=True))["+"] == "door"


def test_grafana_asks_only_for_what_telegraf_stores():
    stored = {table["name_override"]: stored_names(table) for table in INPUTS}
    for panel in json.loads((FOLDER / "grafana.json").read_text())["panels"]:
        query = re.sub(r' AS "\w+"', "", panel["targets"][0]["query"])
        measurement = re.search(r'FROM "(\w+)"', query)[1]
        assert set(re.findall(r'"(\w+)"', query)) - {measurement} <= stored[measurement], panel["title"]
