@tool
extends RefCounted
## Takes the things that are due through their stages, each in a batch of its own, so that the
## server's refusal of one holds up no other.

const Context := preload("context.gd")
const Instance := preload("things/instance.gd")
const Thing := preload("thing.gd")

## Batches that wait for the server's answer. Larger takes memory, and smaller takes round trips.
const _MAX_TICKETS := 4096
## Things that other threads refine at once. Larger takes their time from the game.
const _MAX_JOBS := 2


class Job:
	var thing: Thing
	var edits: Array[Dictionary]
	var task: int
	var failure := ""

	func run() -> void:
		failure = thing.refine(edits)


var _context: Context
var _client: RemoraClient
var _fence: Dictionary
var _jobs: Array[Job] = []
## Oldest first. That of motion has no thing.
var _tickets: Dictionary[int, Thing] = {}


## Each batch begins with the edit [param fence].
func _init(context: Context, fence: Dictionary) -> void:
	_context = context
	_client = context.client
	_fence = fence


## False if the world no longer holds what was sent.
func step(deadline_us: int) -> bool:
	if not _take_answers():
		return false
	_finish_jobs()
	_send_motion()
	_advance_due(deadline_us)
	_send_removals(deadline_us)
	return true


func is_idle() -> bool:
	return not (_context.due or _context.moved or _context.removals or _jobs or _tickets)


## Lets go of all things, which refer to the context in turn. Don't step after this.
func release() -> void:
	for job in _jobs:
		WorkerThreadPool.wait_for_task_completion(job.task)
	for ticket in _tickets:
		_client.drop_ticket(ticket)
	_context.due.clear()
	_context.recruits.clear()
	_context.moved.clear()


func _take_answers() -> bool:
	for ticket: int in _tickets.keys():
		var outcome := _client.take_outcome(ticket)
		if outcome.is_empty():
			break
		var thing := _tickets[ticket]
		_tickets.erase(ticket)
		if outcome.code in Context.OVERTAKEN:
			return false
		if outcome.code != Context.APPLIED:
			_report(thing.label if thing else "a move or a pose", outcome)
		elif thing:
			var was_missing := thing.is_tried and thing.id == 0
			thing.accept(outcome.ids.slice(1))
			thing.used = thing.needs
			if was_missing:
				thing.outdated.emit()
		if thing:
			_conclude(thing)
	return true


# A cause such as a full memory is not the thing's own, and may hit thousands.
func _report(label: String, outcome: Dictionary) -> void:
	var topic := label if outcome.code == Context.INVALID else "code %d" % outcome.code
	_context.problem.emit('The server refuses "%s": %s' % [label, outcome.error], topic)


func _finish_jobs() -> void:
	for job: Job in _jobs.duplicate():
		if WorkerThreadPool.is_task_completed(job.task):
			WorkerThreadPool.wait_for_task_completion(job.task)
			_jobs.erase(job)
			if job.failure:
				_context.warn(job.thing.label, job.failure)
			_send(job.thing, job.edits)


func _send_motion() -> void:
	if _context.moved.is_empty() or _tickets.size() >= _MAX_TICKETS:
		return
	var transforms := []
	var poses := []
	for instance: Instance in _context.moved:
		if not instance.is_dropped:
			instance.add_motion(transforms, poses)
	_context.moved.clear()
	if transforms:
		_tickets[_client.set_transforms(transforms)] = null
	if poses:
		_tickets[_client.set_poses(poses)] = null


func _advance_due(deadline_us: int) -> void:
	var count := _context.due.size()
	var done := 0
	while done < count and _tickets.size() < _MAX_TICKETS:
		_advance(_context.due[done])
		done += 1
		if Time.get_ticks_usec() > deadline_us:
			break
	if done > 0:
		_context.due = _context.due.slice(done)


func _advance(thing: Thing) -> void:
	if thing.is_dropped:
		return
	if thing.stage == Thing.Stage.DUE and not _plan(thing):
		thing.stage = Thing.Stage.IDLE
		return
	if not thing.is_ready() or (thing.is_heavy and _jobs.size() >= _MAX_JOBS):
		_context.due.append(thing)
		return
	thing.stage = Thing.Stage.SENDING
	var edits := thing.compose()
	if thing.is_heavy and edits:
		var job := Job.new()
		job.thing = thing
		job.edits = edits
		job.task = WorkerThreadPool.add_task(job.run, false, "Remora")
		_jobs.append(job)
	else:
		_send(thing, edits)


# False if it has not changed.
func _plan(thing: Thing) -> bool:
	var now := thing.look()
	if now == thing.seen:
		return false
	thing.seen = now
	thing.stage = Thing.Stage.PLANNED
	thing.needs = []
	thing.plan()
	for need: Thing in thing.needs:
		if not need.outdated.is_connected(thing.invalidate):
			need.outdated.connect(thing.invalidate)
	return true


func _send(thing: Thing, edits: Array[Dictionary]) -> void:
	if edits:
		_tickets[_client.queue([_fence] + edits)] = thing
	else:
		_conclude(thing)


# What has just changed is likely to go on changing, so it does not wait for the patrol.
func _conclude(thing: Thing) -> void:
	thing.is_tried = true
	thing.stage = Thing.Stage.IDLE
	thing.wake()


# One fails if somebody else has removed the thing, or has come to use it. Either is fine.
func _send_removals(deadline_us: int) -> void:
	var done := 0
	while done < _context.removals.size() and _client.state().edits_waiting < _MAX_TICKETS:
		_client.drop_ticket(_client.queue([_fence, _context.removals[done]]))
		done += 1
		if Time.get_ticks_usec() > deadline_us:
			break
	if done > 0:
		_context.removals = _context.removals.slice(done)
