"""Hot loops: tensors in, tensors out, on the device of their inputs."""
