"""Settling how sequences are scored, from the options and the input."""

from streamclust.api.options import Scoring, check_choice
from streamclust.measures.alphabet import ALPHABETS, ScoringScheme, judge_alphabet
from streamclust.readers.records import Records


def scoring_scheme(options: Scoring, records: Records) -> ScoringScheme:
    check_choice(options.get("alphabet"), ALPHABETS, "--alphabet")
    return ScoringScheme.of(
        options.get("alphabet") or judge_alphabet(records.sample),
        options.get("scoring_matrix"),
        options.get("gap_open"),
        options.get("gap_extend"),
    )
