"""The corpus folder: store and index, model file, people's files, XML and other exports."""
