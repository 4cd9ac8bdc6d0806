"""MQTT and lock controllers."""
