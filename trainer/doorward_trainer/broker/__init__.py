"""A site's MQTT broker: its accounts, what each may do, and Mosquitto's files. See docs/broker.md."""
