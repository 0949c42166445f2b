"""MediaPipe's face detector for tests and benchmarks, from its makers' wheel."""

from pathlib import Path

from harness.core.environments import python_environment


def face_detector() -> Path:
    """Takes `input` float32[1,128,128,3], and gives boxes and scores for 896 anchors."""
    environment = python_environment(
        ["mediapipe==0.10.14"], oldest=(3, 9), newest=(3, 12), dependencies=False
    )
    models = environment.site_packages / "mediapipe/modules/face_detection"
    return models / "face_detection_short_range.tflite"
