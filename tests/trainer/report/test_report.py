import base64
import re
from xml.etree import ElementTree

import numpy as np
import pytest

from doorward_trainer.evaluation.score_files import ScoreLine, read_scores, write_scores
from doorward_trainer.report import summary, write_report

MARKUP = "<script>alert(1)</script>"


def table(path, lines):
    write_scores(path, lines)
    return read_scores(path)


def door_trials(path, shift=0.0):
    """Four people try each identity. The last one's voice and fused score fit everyone equally."""
    lines = []
    for person, claim in np.ndindex(4, 4):
        score = (1.0 if person == 3 else 4.0 * (person == claim)) + shift
        lines.append(
            ScoreLine(
                row=person + 1,
                person=f"p{person}",
                claim=f"p{claim}",
                scores={"egm": float(person == claim), "hmm": score},
                fused=score,
                matched=score > 2,
                accepted=score > 2,
                reason="granted" if score > 2 else "no-match",
            )
        )
    lines += [
        ScoreLine(row=5, person="p0", attack=MARKUP, claim=claim, fused=9.0, live=False, reason="not-live")
        for claim in ("p0", "p1")
    ]
    return table(path, lines)


def page_and_charts(folder, test, dev=None):
    write_report(folder / "report.html", MARKUP, test, dev, notes=[MARKUP])
    page = (folder / "report.html").read_text(encoding="utf-8")
    charts = [ElementTree.fromstring(base64.b64decode(data)) for data in re.findall(r'base64,([^"]+)"', page)]
    return page, ["".join(chart.itertext()) for chart in charts]


def test_thresholds_come_from_development_trials_and_attacks_stay_out_of_the_rates(tmp_path):
    test, dev = door_trials(tmp_path / "t.csv"), door_trials(tmp_path / "d.csv", shift=2.0)
    fused = summary.measure(test, dev)[-1]
    assert (fused.name, fused.threshold, fused.identification) == ("fused", 4.5, 0.75)
    assert fused.rates == pytest.approx((0, 1, 0.125))
    assert np.isnan(summary.measure(test, None)[-1].rates[:2]).all()


def test_an_attack_counts_against_the_person_imitated(tmp_path):
    test = door_trials(tmp_path / "t.csv")
    genuine, impostor, attack = summary.outcomes(test, [])
    assert (genuine.counts["accepted"], impostor.counts["accepted"]) == ((3, 4), (0, 12))
    assert (attack.trials, attack.counts["live"], attack.commonest_refusal) == (1, (0, 1), "not-live")


def test_the_weight_curve_ends_at_each_experts_eer(tmp_path):
    (curve,) = summary.weight_curves(door_trials(tmp_path / "t.csv"), None)
    assert (curve.first, curve.second, curve.chosen) == ("hmm", "egm", None)
    assert curve.rates[[0, -1], 2] == pytest.approx([0, 0.125])


def test_the_page_is_whole_and_self_contained(tmp_path):
    test = door_trials(tmp_path / "t.csv")
    page, charts = page_and_charts(tmp_path, test, test)
    assert "4 genuine and 12 impostor trials" in page
    assert "FA is 0.00% and FR is 25.00%" in " ".join(page.split())
    assert len(charts) == 1 + 1 + 3  # DET, weight and histograms
    assert not re.search(r"<script|<link|https?:|url\(", page)
    assert page.count("&lt;script&gt;alert(1)") == 4  # title, heading, note and kind of attack


def test_an_experts_name_stays_text_in_the_charts(tmp_path):
    name = r"_<b>$\x$ 顔"
    (tmp_path / "s.csv").write_text(f"person,claim,{name}\na,a,1\na,b,0\n", encoding="utf-8")
    page, charts = page_and_charts(tmp_path, read_scores(tmp_path / "s.csv"))
    assert "<b>" not in page
    assert [name in chart for chart in charts] == [True, True]


@pytest.mark.parametrize(
    ("line", "sentence"),
    [
        (ScoreLine(row=1, person="a", claim="a"), "No trial has a score"),
        (ScoreLine(row=1, person="a", claim="a", fused=0.0), "1 genuine and 0 impostor"),
        (ScoreLine(row=1, person="a", claim="b", attack="photo", fused=1.0), "0 genuine and 0 impostor"),
    ],
)
def test_too_few_trials_still_give_a_page(tmp_path, line, sentence):
    test = table(tmp_path / "s.csv", [line])
    page, _ = page_and_charts(tmp_path, test, test)
    assert sentence in page
    assert not re.search(r">\s*nan", page)
