"""One file a kind of answer: its tensors, JSON, drawing, rescaling and agreement."""

from .attributes import Attributes
from .boxes import Detections
from .classes import Classes
from .embedding import Embedding
from .numbers import Output
from .place import Places

OUTPUTS = {kind.name: kind for kind in (Output(), Detections(), Classes(), Places(), Attributes(), Embedding())}
