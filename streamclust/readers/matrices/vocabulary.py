"""What the names of a table's rows and columns say about them."""

import re
from collections.abc import Sequence

# Such a column holds IDs wherever it stands.
_ID = re.compile(
    r"(.*[\W_])?(ids?|identifier|accession|barcode)([\W_](ref|no|number))?"
    r"|(entrez|ensembl|gene|probe|cell|sample|row|feature|transcript|protein|locus|uniq|[gu])\w*id"
    r"|cloneid|(entrez|ncbi)([\W_]?gene)?|(gene|probe|row)[\W_]?(no|nr|number)",
    re.I,
)
# Such a column holds IDs if it comes before the values.
_LEADING_ID = re.compile(
    r"(.*[\W_])?(names?|symbol|index)|genes?|gen|probes?(et)?|y?orf|locus|features?|transcript"
    r"|protein|cell|sample|rows?|rownames|cluster|ensembl|hgnc|mirna|otu|metabolite|compound"
    r"|unnamed: 0",
    re.I,
)
_GENE = re.compile(r"gene|symbol|transcript|target|entrez|ensembl", re.I)
_CHROMOSOMES = {"chr", "chrom", "chromosome", "seqnames"}
_LENGTHS = {"gene_length", "genelength", "effectivelength", "effective_length", "eff_length"}
_TOTALS = ("total", "totals", "grand total", "sum")

# Over a row's headers: totals, and the counters that HTSeq and STAR put among the genes.
SUMMARY_ROW = re.compile(
    rf"^({'|'.join(_TOTALS)}|__(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous))$".encode(),
    re.I | re.M,
)


def always_names_ids(name: str) -> bool:
    return bool(_ID.fullmatch(name))


def names_ids(name: str) -> bool:
    return always_names_ids(name) or bool(_LEADING_ID.fullmatch(name))


def annotation_columns(names: Sequence[str]) -> set[str]:
    """Those that hold no data even if they hold numbers, case folded."""
    folded = [name.casefold() for name in names]
    known = {"gid", "gweight", "gorder", "description", *_CHROMOSOMES, *_LENGTHS, *_TOTALS}
    if _CHROMOSOMES.intersection(folded) and {"start", "end"} <= set(folded):
        return known | {"start", "end", "strand", "length", "width"}
    is_genes = _LENGTHS.intersection(folded) or _GENE.search("".join(folded[:2]))
    return known | {"length"} if is_genes else known


def are_alike(first: str, second: str) -> bool:
    """As s1 and s2 are, or x and y."""
    stems = {"" if len(name) == 1 else re.split(r"[\W\d_]", name)[0] for name in (first, second)}
    return len(stems) == 1
