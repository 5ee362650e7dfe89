"""NMS as ONNX operators."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ..inference.description import Description


def append_nms(graph: onnx.GraphProto, about: Description, name: str) -> None:
    """Replaces a head's outputs by boxes (n, 4), scores (n) and labels (n), best first."""
    head = about.heads[name]
    boxes, scores, labels = (about.tensor_name(name, part) for part in ("boxes", "scores", "labels"))
    shape = [side.dim_value for side in _take_output(graph, boxes).type.tensor_type.shape.dim]
    _take_output(graph, scores)

    def constant(values: object, dtype: type = np.int64, called: str = "") -> str:
        called = called or f"{name}/nms/constant{len(graph.initializer)}"
        graph.initializer.append(numpy_helper.from_array(np.array(values, dtype), called))
        return called

    def node(kind: str, *inputs: str, called: str = "", **attributes: object) -> str:
        called = called or f"{name}/nms/{len(graph.node)}"
        graph.node.append(helper.make_node(kind, inputs, [called], **attributes))  # type: ignore[arg-type]
        return called

    # Where each class has its own boxes, the classes take the place of the operator's batch.
    by_class = len(shape) == 4
    all_boxes = f"{boxes}/all"
    if by_class:
        all_boxes = node("Squeeze", node("Transpose", all_boxes, perm=[2, 1, 3, 0]), constant([3]))
    all_scores = node("Transpose", f"{scores}/all", perm=[2, 0, 1] if by_class else [0, 2, 1])
    limits = (
        constant([shape[1]], called=f"{name}_most_a_class"),
        constant([head.nms_overlap], np.float32),
        constant([head.threshold], np.float32, f"{name}_threshold"),
    )
    kept = node("NonMaxSuppression", all_boxes, all_scores, *limits)  # rows of batch, class and box

    def boxes_of(rows: str, called: str = "") -> str:
        return node("GatherND", all_boxes, node("Gather", rows, constant([0, 2]), axis=1), called=called)

    def labels_of(rows: str, called: str = "") -> str:
        return node("Gather", rows, constant(0 if by_class else 1), axis=1, called=called)

    # A box that lay outside the picture has no area left.
    corners = boxes_of(kept)
    extents = node("Sub", *(node("Gather", corners, constant(pair), axis=1) for pair in ([2, 3], [0, 1])))
    shorter = node("Min", *(node("Gather", extents, constant(axis), axis=1) for axis in (0, 1)))
    kept = node("Compress", kept, node("Greater", shorter, constant(0, np.float32)), axis=0)
    if head.one_label:
        # Boxes lie between 0 and 1, so a shift of 2 keeps the groups apart.
        shifts = node("Gather", constant(2 * head.nms_groups()[:, None], np.float32), labels_of(kept))
        survivors = node("Unsqueeze", node("Add", boxes_of(kept), shifts), constant([0]))
        their_scores = node("Unsqueeze", node("GatherND", all_scores, kept), constant([0, 1]))
        overlap = constant([head.nms_overlap], np.float32, f"{name}_overlap_across_classes")
        best = node("NonMaxSuppression", survivors, their_scores, constant([shape[1] * len(head.classes)]), overlap)
        kept = node("Gather", kept, node("Gather", best, constant(2), axis=1))
    unsorted, order = node("GatherND", all_scores, kept), f"{name}/nms/order"
    graph.node.append(helper.make_node("TopK", [unsorted, node("Shape", unsorted)], [scores, order]))
    kept = node("Gather", kept, order)
    boxes_of(kept, boxes)
    labels_of(kept, labels)
    count = f"{name}_detections"
    for output, kind, dimensions in (
        (boxes, TensorProto.FLOAT, [count, 4]),
        (scores, TensorProto.FLOAT, [count]),
        (labels, TensorProto.INT64, [count]),
    ):
        graph.output.append(helper.make_tensor_value_info(output, kind, dimensions))  # type: ignore[arg-type]


def _take_output(graph: onnx.GraphProto, name: str) -> onnx.ValueInfoProto:
    """Makes it an inner tensor, called `name`/all."""
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = [f"{name}/all" if own == name else own for own in names]
    for value in [value for value in graph.value_info if value.name == name]:
        graph.value_info.remove(value)
    return graph.output.pop([output.name for output in graph.output].index(name))
