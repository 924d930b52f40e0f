package fakenvml

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/testkit"
)

const getterPrefix = "nvmlDeviceGet"

// plainBinding matches a getter that the worker binds without code of its own.
var plainBinding = regexp.MustCompile(`"(` + getterPrefix + `\w+)": +(?:number|numberAt|pair|text)\(`)

// plainGetters returns the functions that nvml.c leaves to its macros, so that a new one needs no change here.
func plainGetters() (functions []string, err error) {
	bindings, err := os.ReadFile(testkit.Testdata("../internal/source/nvidia/nvml/worker/bindings.go"))
	for _, m := range plainBinding.FindAllSubmatch(bindings, -1) {
		functions = append(functions, string(m[1]))
	}
	return functions, err
}

// shapes gives the macro for the parameters that follow the device. The first that matches counts.
var shapes = []struct {
	parameters *regexp.Regexp
	macro      string
}{
	{regexp.MustCompile(`^char \*\w+, unsigned int \w+$`), "TEXT(%s, %q)"},
	{regexp.MustCompile(`^([\w ]+) \*\w+$`), "NUMBER(%s, $1, %q)"},
	{regexp.MustCompile(`^([\w ]+) \*\w+, [\w ]+ \*\w+$`), "PAIR(%s, $1, %q)"},
	{regexp.MustCompile(`^([\w ]+) \w+, ([\w ]+) \*\w+$`), "NUMBER_AT(%s, $1, $2, %q)"},
}

// defineGetters returns the C for [plainGetters], with the types that NVIDIA's header declares.
func defineGetters(header string) (string, error) {
	functions, err := plainGetters()
	if err != nil {
		return "", err
	}
	var c strings.Builder
	for _, function := range functions {
		_, declaration, _ := strings.Cut(header, "DECLDIR "+function+"(nvmlDevice_t device, ")
		parameters, _, _ := strings.Cut(declaration, ")")
		macro := macroFor(parameters)
		if macro == "" {
			return "", fmt.Errorf("nvml.h does not declare %s as a plain getter", function)
		}
		fmt.Fprintf(&c, macro+"\n", function, strings.TrimPrefix(function, getterPrefix))
	}
	return c.String(), nil
}

func macroFor(parameters string) string {
	for _, s := range shapes {
		if s.parameters.MatchString(parameters) {
			return s.parameters.ReplaceAllString(parameters, s.macro)
		}
	}
	return ""
}
