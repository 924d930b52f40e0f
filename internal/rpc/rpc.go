// Package rpc connects to plaintext gRPC servers that may not be running.
package rpc

import (
	"context"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

// Conn is a client whose first connection is already made.
type Conn struct {
	*grpc.ClientConn
	socket net.Conn
}

// Dial opens the socket itself, since gRPC would log a warning for every refused
// connection. No proxy or resolver applies.
func Dial(ctx context.Context, dial func(context.Context) (net.Conn, error), maxResponseSize int) (*Conn, error) {
	socket, err := dial(ctx)
	if err != nil {
		return nil, err
	}
	unused := make(chan net.Conn, 1)
	unused <- socket
	client, err := grpc.NewClient("passthrough:///localhost",
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			select {
			case first := <-unused:
				return first, nil
			default:
				return dial(ctx)
			}
		}),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithMaxHeaderListSize(1<<20),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxResponseSize)))
	if err != nil {
		socket.Close()
		return nil, err
	}
	return &Conn{client, socket}, nil
}

// Close ends the connection, and any call on it.
func (c *Conn) Close() error {
	defer c.socket.Close() // gRPC closes it only if it has used it
	return c.ClientConn.Close()
}
