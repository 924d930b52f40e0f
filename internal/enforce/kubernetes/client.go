package kubernetes

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// These types hold the few fields that we use. k8s.io/api would double this package's
// build time. Objects are patched and never replaced, so no other field is lost.
type (
	node struct {
		metav1.ObjectMeta `json:"metadata,omitzero"`

		Spec   nodeSpec   `json:"spec,omitzero"`
		Status nodeStatus `json:"status,omitzero"`
	}
	nodeSpec struct {
		Taints []taint `json:"taints"`
	}
	nodeStatus struct {
		Conditions []condition `json:"conditions"`
	}
	taint struct {
		Key       string       `json:"key"`
		Value     string       `json:"value,omitempty"`
		Effect    string       `json:"effect"`
		TimeAdded *metav1.Time `json:"timeAdded,omitempty"`
	}
	condition struct {
		Type               string                 `json:"type"`
		Status             metav1.ConditionStatus `json:"status"`
		Reason             string                 `json:"reason"`
		Message            string                 `json:"message"`
		LastHeartbeatTime  metav1.Time            `json:"lastHeartbeatTime"`
		LastTransitionTime metav1.Time            `json:"lastTransitionTime"`
	}
	lease struct {
		metav1.ObjectMeta `json:"metadata"`

		Spec struct {
			HolderIdentity string `json:"holderIdentity"`
		} `json:"spec"`
	}
	daemonSet struct {
		Status struct {
			DesiredNumberScheduled int `json:"desiredNumberScheduled"`
		} `json:"status"`
	}
)

// Connect returns a client for a kubeconfig's cluster or, without one, for the pod's own.
func Connect(kubeconfig string) (rest.Interface, error) {
	load := rest.InClusterConfig
	if kubeconfig != "" {
		load = func() (*rest.Config, error) { return clientcmd.BuildConfigFromFlags("", kubeconfig) }
	}
	config, err := load()
	if err != nil {
		return nil, err
	}
	// The client decodes only errors, which are of the kind Status.
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.UserAgent = "hwaccel"
	return rest.UnversionedRESTClientFor(config)
}

func get[T any](ctx context.Context, request *rest.Request) (object T, err error) {
	result := request.Do(ctx)
	if err := result.Error(); err != nil { // unlike Raw's, it has the server's own message
		return object, err
	}
	body, _ := result.Raw()
	err = json.Unmarshal(body, &object)
	return object, err
}

// write sends an object or a patch. In a dry run the server checks it, and stores nothing.
func write[T any](ctx context.Context, request *rest.Request, body T, dryRun bool) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	if dryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	return request.Body(data).Do(ctx).Error()
}
