from harness.config.matrix import Axes


def test_the_words_for_a_caches_origin_take_any_letter_case():
    assert Axes(cache=["Host", "EACH", "Pixel8"]).cache == ("host", "each", "Pixel8")
