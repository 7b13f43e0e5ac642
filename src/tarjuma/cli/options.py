"""The arguments and options that several commands take."""

from click import argument, option

CORPUS_HELP = (
    "CORPUS is a prefix (train, for train.en and train.pa), two files, a file of pairs (TSV, CSV, "
    "XLSX, JSON Lines, TMX, XLIFF, TBX, PO), a directory or zip file of those, or opus:NAME."
)
METHODS_HELP = (
    "an OOV handler: segmentation, diacritics, izafat, lexicon, stemming, inflection, "
    "spelling, acronym or transliteration"
)

corpus = argument("corpus", nargs=-1, required=True)
source = option("--from", "source", metavar="LANG", required=True, help="Such as en or Urdu.")
target = option("--to", "target", metavar="LANG", required=True, help="Such as pa.")
output = option(
    "-o", "--output", metavar="FILE", help="The output file; by default, standard output."
)
model_output = option(
    "-o", "--output", metavar="MODEL", required=True, help="The model file to write."
)
dictionary = option(
    "--dictionary", metavar="FILE", multiple=True, help="Word pairs that are likely links."
)
beam = option("--beam", type=int, help="Hypotheses per stack; more is slower.")
as_json = option("--json", "as_json", is_flag=True, help="Write JSON.")
threads = option("--threads", type=int, help="By default, all available cores.")
memory = option("--memory", metavar="SIZE", help="Memory budget for temporary data, such as 2G.")
scheduler = option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
no_builtin = option(
    "--no-builtin",
    "builtin",
    flag_value=False,
    default=True,
    help="Use no built-in lexicon or model.",
)
without = option("--without", metavar="METHOD", multiple=True, help=f"Disable {METHODS_HELP}.")
chain = option("--chain", metavar="MODELS", help="IBM models to train, such as 4 or 1:5,2:5,3:3.")
tm_weight = option(
    "--tm-weight", type=float, help="For the word preset: the translation model's weight (0.5)."
)
symmetrize = option(
    "--symmetrize",
    metavar="METHOD",
    help="posterior (the default to align), grow-diag-final-and (to train), grow-diag-final, "
    "grow-diag, intersection, union, forward or reverse.",
)
