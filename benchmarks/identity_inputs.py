"""Inputs that are hard for clustering by identity, and a tenfold copy of a real one."""

import random

from streamclust.synthetic import Families
from tests.samples import AMINO_ACIDS, random_protein, write_fasta


def _mutated(generator, residues, changes, letters=AMINO_ACIDS):
    for _ in range(changes):
        at = generator.randrange(len(residues))
        residues = residues[:at] + generator.choice(letters) + residues[at + 1 :]
    return residues


def alleles(generator):
    """50,000 of one gene, each a step or two from an earlier one."""
    made = [random_protein(generator, 360)]
    while len(made) < 50_000:
        made.append(_mutated(generator, generator.choice(made), generator.randint(1, 2)))
    return made


def copies(generator):
    return [random_protein(generator, 300)] * 1_000_000


def peptides(generator, count=1_000_000):
    """Of 8 to 25 residues, cut from related proteins."""
    proteins = [protein.residues for protein in Families(count // 200, 2).proteins(count // 20)]
    for protein in generator.choices(proteins, k=count):
        start = generator.randrange(len(protein) - 25)
        yield protein[start : start + generator.randint(8, 25)]


def repeats(generator):
    """20,000 proteins made mostly of tandem repeats of a few shared units."""
    units = [random_protein(generator, generator.choice([1, 2, 3, 7, 28])) for _ in range(60)]
    for _ in range(20_000):
        unit = generator.choice(units)
        core = unit * (generator.randint(100, 900) // len(unit))
        flanks = (random_protein(generator, generator.randint(0, 60)) for _ in range(2))
        yield _mutated(generator, core, len(core) // 25).join(flanks)


def nucleotides(generator, count=100_000):
    """About twenty fragments of each gene, from either strand."""
    genes = [
        random_protein(generator, generator.randint(400, 1500), "ACGT")
        for _ in range(-(-count // 20))
    ]
    for gene in generator.choices(genes, k=count):
        piece = gene[generator.randrange(len(gene) // 4) :]
        piece = _mutated(generator, piece, generator.randrange(len(piece) // 16), "ACGT")
        yield generator.choice([piece, piece[::-1].translate(str.maketrans("ACGT", "TGCA"))])


def diverged_genes(generator):
    """3,000 relatives of 100 genes, up to 30% apart, to measure what seeds miss."""
    genes = [random_protein(generator, generator.randint(100, 700), "ACGT") for _ in range(100)]
    for gene in generator.choices(genes, k=3000):
        at = generator.randrange(len(gene))
        gene = gene[:at] + gene[at + generator.randrange(8) :]
        yield _mutated(generator, gene, generator.randrange(len(gene) // 4), "ACGT")


HARD = {alleles: 0.99, copies: 0.9, peptides: 0.9, repeats: 0.9, nucleotides: 0.95}


def write_made(kind, folder):
    return write_fasta(folder / f"{kind.__name__}.fa", kind(random.Random(0)))


def write_tenfold(fasta, path):
    """Each copy has its own permutation of the residues, so that copies are unrelated."""
    generator = random.Random(0)
    with path.open("w") as out:
        for copy in range(10):
            table = str.maketrans(AMINO_ACIDS, "".join(generator.sample(AMINO_ACIDS, 20)))
            with fasta.open() as lines:
                out.writelines(
                    f">{copy}_{x[1:]}" if x[0] == ">" else x.translate(table) for x in lines
                )
    return path
