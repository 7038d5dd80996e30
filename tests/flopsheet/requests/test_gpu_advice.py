"""Review advises GPU counts by the same rule as the other pages."""

RUN = "review --json --model llama-2-7b --tokens 2T --price 2"


def findings(answer):
    return {finding["code"]: finding["message"] for finding in answer.json["findings"]}


def test_a_cluster_of_pcie_cards_is_flagged_and_not_shrunk_to_one_machine(flopsheet):
    found = findings(flopsheet(f"{RUN} --gpu l4 --gpus 5344 --deadline 30d"))
    assert "no network for 5,344" in found["not_rentable"]
    assert "oversized" not in found


def test_an_oversized_run_is_advised_a_count_that_keeps_its_deadline(flopsheet):
    message = findings(flopsheet(f"{RUN} --gpus 8192 --deadline 7d"))["oversized"]
    count = message.split("Ask for ")[1].split(":")[0].replace(",", "")
    assert int(count) < 8192
    assert "deadline_at_risk" not in findings(flopsheet(f"{RUN} --gpus {count} --deadline 7d"))
