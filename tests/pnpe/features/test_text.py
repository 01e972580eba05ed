import numpy as np
import pytest

from pnpe.features.text import Text
from tests.pnpe.tables.files import trained

# Two words that decide the label, others that do not, and what joins them.
SCRIPTS = {
    "Hindi": ("दिल", "दाल", "यह वह घर आज कल बहुत नया पानी लोग समय", " "),
    "Tamil": ("பல்", "பால்", "இது அது வீடு இன்று நாளை புதிய நீர் மக்கள் நேரம் நல்ல", " "),
    "Thai": ("ปู", "ปี", "นี้ นั้น บ้าน วัน มาก ใหม่ น้ำ คน เวลา และ", ""),
    "Khmer": ("ល្អ", "អាក្រក់", "នេះ នោះ ផ្ទះ ថ្ងៃ ច្រើន ថ្មី ទឹក មនុស្ស ពេល និង", ""),
    "Chinese": ("蜜蜂", "蜂蜜", "这个 那个 房子 今天 明天 很多 新的 水果 人们 时间", ""),
    "emoji": ("👍", "👎", "this that house today more new water people time and", " "),
}


@pytest.mark.parametrize("script", SCRIPTS)
def test_text_of_any_script_is_learned_from(script):
    *deciding, others, space = SCRIPTS[script]
    random = np.random.default_rng(0)
    notes = (random.permutation([deciding[row % 2], *random.choice(others.split(), 4)]) for row in range(200))
    lines = [f"{space.join(words)},{'ab'[row % 2]}" for row, words in enumerate(notes)]
    model = trained("\n".join(["note,y", *lines]), "y", params={"C": 10, "kernel": "linear"})
    assert model.metrics.validation.accuracy >= 0.95


def test_optional_vowel_points_make_no_other_word():
    text = Text(name="a", vocabulary=["a"], idf=[1.0], tokeniser=2)
    assert text.tokens("كَتَبَ שָׁלוֹם") == text.tokens("كتب שלום") == ["كتب", "שלום"]


def test_a_stored_model_keeps_its_tokens():
    stored = Text.model_validate({"kind": "text", "name": "a", "vocabulary": ["द"], "idf": [1.0]})
    assert stored.tokens("दिल 東京 👍 Ok") == ["द", "ल", "東", "京", "ok"]
