package fleet

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/text"
)

// Credentials are a bearer token, or a user and a password, or neither.
type Credentials struct{ Token, User, Password string }

func (c Credentials) basic() string {
	return base64.StdEncoding.EncodeToString([]byte(c.User + ":" + c.Password))
}

// redact takes the secrets out of a message, which may quote a server.
func (c Credentials) redact(message string) string {
	for _, secret := range []string{c.basic(), c.Token, c.Password} {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "xxxxx")
		}
	}
	return text.Clean(message)
}

type client struct {
	Credentials
	transport *http.Transport
	maxBytes  int64
}

// send follows no redirect, so that the credentials go only where the user said.
func (c *client) send(request *http.Request) (status int, body []byte, err error) {
	switch {
	case c.Token != "":
		request.Header.Set("Authorization", "Bearer "+c.Token)
	case c.User != "":
		request.Header.Set("Authorization", "Basic "+c.basic())
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return 0, nil, c.shorten(err)
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(response.Body, c.maxBytes+1)); err != nil {
		return 0, nil, c.shorten(err)
	}
	if int64(len(body)) > c.maxBytes {
		return 0, nil, fmt.Errorf("the answer is larger than %d MiB", c.maxBytes>>20)
	}
	return response.StatusCode, body, nil
}

// shorten leaves out the addresses, which the caller gives once.
func (c *client) shorten(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("no answer within --timeout")
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New(lookup.Err)
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		return call.Err
	}
	return errors.New(c.redact(err.Error()))
}

// statusError never quotes the body, in which a proxy may repeat the request.
func (c *client) statusError(status int) error {
	hint := ""
	switch denied := status == http.StatusUnauthorized || status == http.StatusForbidden; {
	case denied && c.Credentials == Credentials{}:
		hint = "; give --token-file, or --user and --password-file"
	case denied:
		hint = "; it refuses the credentials"
	case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
		hint = "; redirects are not followed"
	}
	return fmt.Errorf("HTTP %d %s%s", status, http.StatusText(status), hint)
}

// ParseURL reads an address, which is one of HTTP if it has no scheme. Its errors do not quote it, since it may hold a password.
func ParseURL(address string) (*url.URL, error) {
	address = strings.TrimSpace(address)
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	switch {
	case err != nil, u.Hostname() == "", strings.Contains(u.Path+u.RawQuery+u.Fragment, "@"):
		return nil, errors.New("is not HOST:PORT or a URL")
	case u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("is a URL of neither http nor https")
	}
	return u, nil
}
