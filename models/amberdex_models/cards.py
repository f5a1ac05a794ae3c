"""The models that amberdex knows by name. A new model is one more card."""

from dataclasses import dataclass

from amberdex._core.format.manifest import Calibration, ModelSettings

NO_MODEL = "none"


@dataclass(frozen=True)
class Card:
    """`files` maps a file of the repository to its SHA-256. Safetensors are converted after the download."""

    settings: ModelSettings
    summary: str
    repository: str
    revision: str
    files: dict[str, str]
    reranks: bool = False

    @property
    def name(self) -> str:
        return self.settings.name


DEFAULT = Card(
    ModelSettings("all-MiniLM-L6-v2", window=256, dimension=384, calibration=Calibration(0.014, 0.451)),
    "English; the default",
    "Xenova/all-MiniLM-L6-v2",
    "751bff37182d3f1213fa05d7196b954e230abad9",
    {
        "onnx/model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
        "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    },
)

E5 = Card(
    ModelSettings(
        "e5-small-v2",
        window=256,
        dimension=384,
        query_prefix="query: ",
        document_prefix="passage: ",
        calibration=Calibration(0.736, 0.828),
    ),
    "English; twice the layers of the default",
    "intfloat/e5-small-v2",
    "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    {
        "model.safetensors": "45bfa60070649aae2244fbc9d508537779b93b6f353c17b0f95ceccb1c5116c1",
        "config.json": "5dfb0363cd0243be179c03bcaafd1542d0fbb95e8cbcf575fff3e229342adc2f",
        "tokenizer.json": "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66",
    },
)

GRANITE = Card(
    ModelSettings(
        "granite-embedding-small-english-r2",
        window=256,
        dimension=384,
        pooling="cls",
        calibration=Calibration(0.709, 0.841),
    ),
    "English and code; larger and slower than the default",
    "ibm-granite/granite-embedding-small-english-r2",
    "2ab6fa8ea2d674564defd37171ae19079b864b33",
    {
        "model.safetensors": "dcbfaf2ee50d358763cbc0c08e5b045ecbf6aeb02dc0e86ffb910029bf9ebb5f",
        "config.json": "154518e6452854eb11123ce433d165f2773437aa0f36935d2204249b2c327198",
        "tokenizer.json": "6c8aaa9a542084f2457eab775d4eeb51f92a70c0fd9de28d5edb0ddec3c08d30",
    },
)

MULTILINGUAL = Card(
    ModelSettings(
        "paraphrase-multilingual-MiniLM-L12-v2",
        window=128,
        dimension=384,
        calibration=Calibration(0.011, 0.421),
    ),
    "About 50 languages, and queries across them",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    {
        "model.safetensors": "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
        "config.json": "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e",
        "tokenizer.json": "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
    },
)

RERANKER = Card(
    ModelSettings("ms-marco-MiniLM-L6-v2", window=512, dimension=1),
    "English cross-encoder for --rerank",
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    {
        "model.safetensors": "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
        "config.json": "380e02c93f431831be65d99a4e7e5f67c133985bf2e77d9d4eba46847190bacc",
        "tokenizer.json": "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66",
    },
    reranks=True,
)

CARDS = (DEFAULT, E5, GRANITE, MULTILINGUAL, RERANKER)
_SHORT_NAMES = {"default": DEFAULT, "e5": E5, "granite": GRANITE, "multilingual": MULTILINGUAL, "reranker": RERANKER}


def find_card(name: str) -> Card | None:
    for card in CARDS:
        if name.lower() in (card.name.lower(), card.repository.lower()):
            return card
    return _SHORT_NAMES.get(name.lower())
