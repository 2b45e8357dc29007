"""Recognition from accelerometers and gyroscopes worn on the trunk."""
