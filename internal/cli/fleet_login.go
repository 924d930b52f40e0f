package cli

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"unicode"
	"unsafe"

	"github.com/spf13/pflag"
	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hwaccel-project/hwaccel/internal/fleet"
)

// No flag takes a secret itself, since ps shows every user the command line.
const (
	tokenVariable    = "HWACCEL_FLEET_TOKEN"
	passwordVariable = "HWACCEL_FLEET_PASSWORD"
	maxSecret        = 64 << 10
)

type fleetLogin struct{ tokenFile, user, passwordFile string }

func (l *fleetLogin) register(flags *pflag.FlagSet) {
	flags.StringVar(&l.tokenFile, "token-file", "", "send the bearer token in `FILE`")
	flags.StringVar(&l.user, "user", "", "log in as `NAME`, with basic authentication")
	flags.StringVar(&l.passwordFile, "password-file", "", "take that user's password from `FILE`")
}

func (l *fleetLogin) credentials(inURL *url.Userinfo) (c fleet.Credentials, err error) {
	switch {
	case inURL != nil && l.user != "":
		return c, errors.New("--user cannot go with a user in the URL")
	case (inURL != nil || l.user != "") && l.tokenFile != "":
		return c, errors.New("give either --token-file or a user")
	case strings.Contains(l.user, ":"):
		return c, errors.New("--user: takes the name alone; give the password in --password-file")
	case inURL == nil && l.user == "" && l.passwordFile != "":
		return c, errors.New("--password-file needs --user")
	case inURL == nil && l.user == "":
		c.Token, err = readSecret("--token-file", l.tokenFile, tokenVariable)
		c.Token = strings.TrimPrefix(c.Token, "Bearer ")
		return c, err
	}
	c.User = l.user + inURL.Username()
	c.Password, _ = inURL.Password()
	if c.Password == "" {
		c.Password, err = readSecret("--password-file", l.passwordFile, passwordVariable)
	}
	if err == nil && c.Password == "" {
		err = errors.New("the user needs a password, in --password-file or " + passwordVariable)
	}
	return c, err
}

// readSecret reads a file or, if none is named, a variable.
func readSecret(flag, file, variable string) (secret string, err error) {
	secret, from := os.Getenv(variable), variable
	if file != "" {
		from = flag
		if secret, err = readSecretFile(file); err != nil {
			// The name is left out, since the secret itself may have been given in its place.
			if path, ok := errors.AsType[*os.PathError](err); ok {
				err = path.Err
			}
			return "", fmt.Errorf("%s: %w", flag, err)
		}
	}
	switch secret = strings.TrimSpace(secret); {
	case secret == "" && file != "":
		return "", fmt.Errorf("%s: the file is empty", flag)
	case strings.ContainsFunc(secret, unicode.IsControl):
		return "", fmt.Errorf("%s: must hold one line of text, with the secret alone", from)
	}
	return secret, nil
}

func readSecretFile(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, encoding.BOMOverride(encoding.UTF8.NewDecoder())), maxSecret+1))
	if len(data) > maxSecret {
		return "", fmt.Errorf("the file is larger than %d KiB", maxSecret>>10)
	}
	return string(data), err
}

// hideLogin overwrites a URL's user and password in this process's command line, as database clients do.
// The strings of os.Args are the very memory that ps reads.
func hideLogin(address string) {
	login := address[:strings.LastIndex(address, "@")]
	if _, rest, found := strings.Cut(login, "://"); found {
		login = rest
	}
	login = strings.Clone(login)
	for _, arg := range os.Args[1:] {
		if at := strings.Index(arg, login+"@"); at >= 0 {
			copy(unsafe.Slice(unsafe.StringData(arg), len(arg))[at:], strings.Repeat("x", len(login)))
		}
	}
}
