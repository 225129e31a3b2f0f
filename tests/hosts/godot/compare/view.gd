@tool
extends RefCounted
## A camera, and the points with known light that can be seen from where it stands.

var title: String
## The file of the points, in the scene's folder, with the columns x,y,z,nx,ny,nz,r,g,b.
var table := "reference.csv"
var eye: Vector3
var target: Vector3
var fov_deg: float
## The luminance in cd/m² that its pictures show as half of white.
var middle_nits: float

var points := PackedVector3Array()
var normals := PackedVector3Array()
var true_lux := PackedVector3Array()


func _init(properties: Dictionary[String, Variant]) -> void:
	for property in properties:
		set(property, properties[property])


## Keeps the points for which [code]is_in_sight(point, normal)[/code] holds.
func load_truth(folder: String, is_in_sight: Callable) -> void:
	for line in FileAccess.get_file_as_string(folder.path_join(table)).split("\n", false).slice(1):
		var row := line.split_floats(",")
		var point := Vector3(row[0], row[1], row[2])
		var normal := Vector3(row[3], row[4], row[5]).normalized()
		if is_in_sight.call(point, normal):
			points.append(point)
			normals.append(normal)
			true_lux.append(Vector3(row[6], row[7], row[8]))
