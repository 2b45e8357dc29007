"""Recognition from a batteryless RFID tag worn on the chest."""
