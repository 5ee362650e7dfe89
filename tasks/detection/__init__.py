"""Object detection: SSD, Faster-RCNN and an anchor-free detector."""
