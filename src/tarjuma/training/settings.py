"""The settings of a training run, and the presets."""

from dataclasses import dataclass, field, replace

from tarjuma.engines.phrase_based.components import CLASS_LM, COMPONENT_TYPES, PREORDERER
from tarjuma.engines.phrase_based.features.lexical_selection import LEXICAL_SELECTION_FEATURE
from tarjuma.engines.phrase_based.oov import methods
from tarjuma.engines.phrase_based.oov.methods import TRANSLITERATION, OovSettings
from tarjuma.runtime.errors import TarjumaError, check_choice, check_range
from tarjuma.smt.alignment_models.joint_training import AlignerSettings
from tarjuma.smt.alignment_models.symmetrization import SYMMETRIZATION_METHODS
from tarjuma.smt.decoder.beam_search import DecoderSettings
from tarjuma.smt.decoder.operation_sequence import OPERATION_FEATURE
from tarjuma.smt.phrases.table import MAX_PHRASE_LENGTH
from tarjuma.smt.tuning.tuner import TuningSettings

# What `use` and `without` accept, besides OOV methods: the components, and four settings.
PREORDERING, CLASSES = PREORDERER.name, CLASS_LM.name
COMPONENT_NAMES = (
    *(kind.name for kind in COMPONENT_TYPES if kind.name),
    DOMAINS := "domains",
    PUNCTUATION_WALLS := "punctuation-walls",
    MBR := "mbr",
    COMPACTION := "compaction",
)

PLAIN_PRESET = "plain"  # always exactly Moses' standard features
WORD_PRESET = "word"
EXTENDED_PRESET = "extended"  # the configuration of Praneesh and Napoleon
PRESET_COMPONENTS = {
    "default": (PREORDERING, CLASSES, LEXICAL_SELECTION_FEATURE, DOMAINS, COMPACTION),
    PLAIN_PRESET: (),
    WORD_PRESET: (),
    EXTENDED_PRESET: (OPERATION_FEATURE, "sparse", DOMAINS, PUNCTUATION_WALLS, MBR),
}

_MBR_CANDIDATES = 50


@dataclass(frozen=True)
class TrainingSettings:
    """The validated arguments of `train`. The fields are saved in the model, under these names."""

    preset: str
    lm_order: int
    max_phrase_length: int
    symmetrize: str
    seed: int
    builtin: bool
    without: tuple[str, ...]  # OOV methods and components to disable
    use: tuple[str, ...] = ()  # components to add to the preset's
    chain: str | int | None = None  # only for the word preset
    tm_weight: float | None = None  # only for the word preset
    aligner: AlignerSettings = field(default_factory=AlignerSettings)
    tuning: TuningSettings = field(default_factory=TuningSettings)

    @property
    def oov_settings(self) -> OovSettings:
        """The preset's OOV methods, except those in `without`."""
        names: tuple[str, ...] = (
            () if self.preset in (PLAIN_PRESET, WORD_PRESET) else methods.OOV_METHODS
        )
        if self.preset == EXTENDED_PRESET:
            names = (TRANSLITERATION,)
        return OovSettings(tuple(name for name in names if name not in self.without))

    @property
    def components(self) -> tuple[str, ...]:
        """The names of the enabled components, in the order of COMPONENT_NAMES."""
        enabled = {*PRESET_COMPONENTS[self.preset], *self.use} - {*self.without}
        return tuple(name for name in COMPONENT_NAMES if name in enabled)

    @property
    def is_compact(self) -> bool:
        """Whether the model is pruned and quantized."""
        return COMPACTION in self.components

    @property
    def decoder_settings(self) -> DecoderSettings:
        """The decoder settings that the preset and the components imply."""
        wide_beam = DecoderSettings(beam=50, options_per_phrase=100)
        return replace(
            wide_beam if self.preset == EXTENDED_PRESET else DecoderSettings(),
            punctuation_walls=PUNCTUATION_WALLS in self.components,
            mbr=_MBR_CANDIDATES if MBR in self.components else 1,
        )

    def __post_init__(self) -> None:
        for name in self.without:
            check_choice("without", name, (*methods.OOV_METHODS, *COMPONENT_NAMES))
        for name in self.use:
            check_choice("use", name, COMPONENT_NAMES)
        check_choice("preset", self.preset, tuple(PRESET_COMPONENTS))
        if self.use if self.preset == WORD_PRESET else (self.chain, self.tm_weight) != (None, None):
            raise TarjumaError(
                '`chain` and `tm_weight` require `preset="word"`, which cannot be combined with '
                "`use`."
            )
        check_range("lm_order", self.lm_order, 1, 20)
        check_range("max_phrase_length", self.max_phrase_length, 1, MAX_PHRASE_LENGTH)
        check_choice("symmetrize", self.symmetrize, SYMMETRIZATION_METHODS)
        check_range("seed", self.seed, 0, 2**32 - 1)
