"""A folder to publish, and the check that its figures follow from its inputs."""
