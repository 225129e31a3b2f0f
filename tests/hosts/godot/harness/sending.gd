@tool
extends "test.gd"
## The base of the tests that send a scene. They draw no Remora light, and ask the server instead.

const Sender := preload("res://addons/remora/scene/sender.gd")

const NITS := 100.0
const ABOVE := Vector3(0, 3, 0)
const HERE: Array[Vector3] = [Vector3.ZERO]
const THERE: Array[Vector3] = [Vector3(5, 0, 0)]
## The claim, the copy's root and the wall.
const ONE_COPY: Dictionary[String, int] = {"node": 3, "light": 1, "mesh": 1, "material": 1}


## One client that sends the nodes under a root.
class Player:
	extends Node

	var client := RemoraClient.new()
	var sender: Sender
	var problems: Array[String] = []

	func _init(address: String, root: Node, token := "") -> void:
		client.open({"address": address, "token": token})
		sender = Sender.new(client, root, NITS)
		sender.problem.connect(problems.append)

	func _process(_delta: float) -> void:
		sender.step()

	## As when a game is killed: the server is told nothing.
	func _exit_tree() -> void:
		client.close()


var server: Process
var stage: SubViewport
var environment := Environment.new()
var player: Player
var client: RemoraClient:
	get:
		return player.client


## Starts an empty world, and sends it [member stage], which has no ambient light.
func begin(flags: PackedStringArray = []) -> void:
	server = await serve(PackedStringArray(["--empty"]) + flags)
	stage = add_viewport(Vector2i(8, 8))
	environment.ambient_light_source = Environment.AMBIENT_SOURCE_DISABLED
	stage.find_world_3d().environment = environment
	player = join(server.web_address, stage)


func join(address: String, root: Node, token := "") -> Player:
	var joined := Player.new(address, root, token)
	add_child(joined)
	return joined


## A player that sends nothing, for tests in which a [RemoraGI] does.
func watch() -> Player:
	var watcher := join(server.web_address, self)
	watcher.sender.stop()
	return watcher


## A scene with a sun, a "Wall" that shades a point of the ground, and a [RemoraGI] called "Light".
func make_level(shaded: Vector3) -> Node3D:
	var level := Node3D.new()
	level.name = "Level"
	put_sun(level)
	put_mesh(BoxMesh.new(), shaded + ABOVE, level).name = "Wall"
	var gi := RemoraGI.new()
	gi.address = server.web_address
	gi.nits_per_unit = NITS
	gi.table_slots = 4096
	put(gi, Vector3.ZERO, level).name = "Light"
	for child in level.get_children():
		child.owner = level
	return level


func put(node: Node3D, position := Vector3.ZERO, parent: Node = stage) -> Node3D:
	node.position = position
	parent.add_child(node)
	return node


func put_mesh(mesh: Mesh, position := Vector3.ZERO, parent: Node = stage) -> MeshInstance3D:
	var instance := MeshInstance3D.new()
	instance.mesh = mesh
	return put(instance, position, parent)


## It shines straight down, with π × [constant NITS] lux.
func put_sun(parent: Node = stage) -> DirectionalLight3D:
	var sun := DirectionalLight3D.new()
	sun.rotation.x = -PI / 2
	return put(sun, Vector3.ZERO, parent)


## Waits until the server has every change that was made to these nodes, and the client its scene.
func catch_up(changed: Array[Node] = []) -> void:
	await get_tree().process_frame
	await get_tree().process_frame  # Godot builds CSG and tells of moves at a frame's end.
	for node in changed:
		player.sender.notice(node)
	await until(player.sender.is_in_step, "the scene is sent")


## The lux that come straight from the lights to points that face up.
func direct_at(points: Array[Vector3]) -> PackedVector3Array:
	var ticket := client.measure_direct(points.map(spot_at))
	var outcome := {}
	while outcome.is_empty():
		await get_tree().process_frame
		outcome = client.take_outcome(ticket)
	return outcome.direct_lux


## Waits until the sun is kept from these points of the ground, and reaches those.
func expect_shadow(shaded: Array[Vector3], lit: Array[Vector3], what: String) -> void:
	var shares := []
	var expected := []
	for point in shaded + lit:
		expected.append(float(point in lit))
	var is_so := func() -> bool:
		shares.assign(Array(await direct_at(shaded + lit)).map(_share_of_sun))
		return shares == expected
	if not await until(is_so, what, 30.0):
		check_equal(shares, expected, "The share of the sun")


## Waits until the settled, cached light at a spot is within a share of these lux.
func expect_light(spot: Dictionary, lux: Vector3, share: float, what: String) -> void:
	client.set_spots([spot])
	var is_so := func() -> bool:
		var error: Vector3 = client.lookup(spot).irradiance_lux - lux
		var is_final: bool = player.sender.is_in_step() and client.state().settled
		return is_final and error.length() <= share * maxf(lux.length(), 1.0)
	if not await until(is_so, what, 60.0):
		check_equal(client.lookup(spot).irradiance_lux, lux, "The light")


## Waits until the world has so many things of each kind.
func expect_counts(counts: Dictionary[String, int], what: String) -> void:
	var found := {}
	var is_so := func() -> bool:
		for kind in counts:
			found[kind] = client.find(kind, "").size()
		return found == counts and player.sender.is_in_step()
	if not await until(is_so, what, 30.0):
		check_equal(found, counts, "What the world holds")


static func spot_at(position: Vector3, normal := Vector3.UP) -> Dictionary:
	return {"position": position, "normal": normal, "footprint": 1.0}


static func texture_of(texels: Array[Color]) -> ImageTexture:
	var image := Image.create_empty(texels.size(), 1, false, Image.FORMAT_RGBA8)
	for x in texels.size():
		image.set_pixel(x, 0, texels[x])
	return ImageTexture.create_from_image(image)


static func _share_of_sun(lux: Vector3) -> float:
	return snappedf(lux.y / (PI * NITS), 0.125)
