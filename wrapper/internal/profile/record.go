package profile

import "strconv"

// recordInState stands for record = true. No file has that name, since it is relative.
const recordInState = "true"

// Record returns the file of that key, or else whether the record goes to the user's state folder.
func Record(p *Profile) (file string, inState bool) {
	if p.record == recordInState {
		return "", true
	}
	return p.record, false
}

func readRecord(value any) (string, error) {
	switch value.(type) {
	case bool:
		return map[any]string{true: recordInState}[value], nil
	case string:
		return readText(value, checkOptionalFile)
	}
	return "", wrongType(value, "a boolean or a string", `write record = true, or record = "/var/log/agent.jsonl"`)
}

func writeRecord(file string) any {
	if file == recordInState {
		return true
	}
	return writeScalar(file)
}

func recordFlag(words []string) (any, error) {
	if word := last(words); word == "true" || word == "false" {
		return strconv.ParseBool(word)
	}
	return fileOfSecret(words)
}
