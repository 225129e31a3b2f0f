@tool
extends RefCounted
## Looks at things in turn, since Godot tells nobody of most changes to their properties.

const Thing := preload("thing.gd")

## The mean time that each round takes in a frame. Larger costs a still scene more, and smaller
## leaves a change unnoticed for longer.
const _BUDGET_US := 100
## A look that took longer is made up for by a pause, of this time at most.
const _MAX_PAUSE_US := 1_000_000


class Round:
	var things: Array[WeakRef] = []
	var next := 0
	var debt_us := 0
	var last_turn_us := 0

	func step() -> void:
		var start_us := Time.get_ticks_usec()
		debt_us = maxi(debt_us - _BUDGET_US, -_BUDGET_US)
		if debt_us >= 0 and start_us - last_turn_us < _MAX_PAUSE_US:
			return
		debt_us = mini(debt_us, 0)
		last_turn_us = start_us
		for i in things.size():
			_look_at_next()
			if Time.get_ticks_usec() - start_us + debt_us >= 0:
				break
		debt_us += Time.get_ticks_usec() - start_us

	func _look_at_next() -> void:
		next %= things.size()
		var thing: Thing = things[next].get_ref()
		if not thing or thing.is_dropped:
			things[next] = things.back()
			things.pop_back()
			return
		next += 1
		if thing.stage == Thing.Stage.IDLE and thing.look() != thing.seen:
			thing.wake()


var _rounds: Dictionary[StringName, Round] = {}


func add(thing: Thing) -> void:
	if thing.patrol_round:
		_rounds.get_or_add(thing.patrol_round, Round.new()).things.append(weakref(thing))


func step() -> void:
	for key in _rounds:
		_rounds[key].step()
