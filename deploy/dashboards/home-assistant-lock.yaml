# A Home Assistant automation that opens a lock without MQTT, such as a Z-Wave or Matter one.
# Paste it into a new automation's YAML editor, and replace lock.front_door throughout. In door.toml:
#
#   [lock]
#   kind = "custom"
#   command_topic = "ha-lock/front/set"
#   payload = "UNLOCK"
#   state_topic = "ha-lock/front/state"
#
# It acts on the door's command, not on the access event, which also fires at a door that only watches.
# Let the lock's own timer lock it again.
alias: Doorward opens the front door
mode: single
triggers:
  - trigger: mqtt
    topic: ha-lock/front/set
    payload: UNLOCK
    qos: 0
actions:
  - action: lock.unlock
    target:
      entity_id: lock.front_door
  - wait_template: "{{ states('lock.front_door') in ['unlocked', 'open', 'jammed'] }}"
    timeout: 15
    continue_on_timeout: false
  - action: mqtt.publish
    data:
      topic: ha-lock/front/state
      payload: "{{ 'JAMMED' if is_state('lock.front_door', 'jammed') else 'UNLOCKED' }}"
      retain: false
