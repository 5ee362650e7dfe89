"""Geolocation: a classifier over geographic cells."""

from ...datasets.demo.singles import write_place_demo
from ...datasets.labels.places import PLACES
from ..task import Task
from .scoring import PlaceFindings

TASK = Task("geolocate", PLACES, ("within_200km", "within_2500km"), PlaceFindings, write_place_demo)
