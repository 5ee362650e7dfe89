"""Detection data in COCO, Pascal VOC and YOLO form."""
