"""The corpus folder: store and index, model file, XML and other exports."""
