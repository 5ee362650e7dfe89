"""The trainer of each command that trains one head."""

from collections.abc import Callable

from .attributes.trainer import AttributesTrainer
from .classification.trainer import ClassifierTrainer
from .detection.trainer import DetectionTrainer
from .distillation.trainer import student_trainer
from .geolocation.trainer import GeolocationTrainer
from .trainer import Trainer

TRAINERS: dict[str, Callable[..., Trainer]] = {
    "detect": DetectionTrainer,
    "classify": ClassifierTrainer,
    "geolocate": GeolocationTrainer,
    "attributes": AttributesTrainer,
    "distill": student_trainer,
}
