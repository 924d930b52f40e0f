package kubelet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"

	"github.com/hwaccel-project/hwaccel/internal/kubeapi"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source"
)

const (
	// refreshAfter is how old a pod's labels may get, and retryAfter spares an API server in trouble.
	refreshAfter = 5 * time.Minute
	retryAfter   = time.Minute
	// maxLabels bounds what one pod adds to each of its series.
	maxLabels    = 64
	metadataOnly = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
)

type podName struct{ namespace, name string }

type cachedPod struct {
	model.Pod
	owner model.Owner
	// hadCgroup is set once the cgroup of this uid has been seen.
	hadCgroup bool
}

// podCache asks the API server for what the kubelet does not say of the pods that hold devices.
type podCache struct {
	machine source.Machine
	labels  []string
	client  rest.Interface
	// pods holds those that had a claim at the last read. A pod that the server lacks is nil.
	pods      map[podName]*cachedPod
	fetchedAt time.Time
	err       error
}

// lookUp gives the claims their owners, and returns the pods. It does so even with an error.
func (c *podCache) lookUp(ctx context.Context, claims []model.Claim) ([]model.Pod, error) {
	wanted, arrived, missing := map[podName]*cachedPod{}, false, false
	maps.DeleteFunc(c.pods, func(_ podName, pod *cachedPod) bool { return pod != nil && c.ended(pod) })
	for _, claim := range claims {
		name := podName{claim.Workload.Namespace, claim.Workload.Pod}
		pod, known := c.pods[name]
		wanted[name], arrived, missing = pod, arrived || !known, missing || pod == nil
	}
	now := c.machine.Now()
	age := now.Sub(c.fetchedAt)
	due := arrived && c.err == nil || (missing || c.err != nil) && age >= retryAfter || age >= refreshAfter
	if due && len(wanted) > 0 {
		c.fetchedAt, c.err = now, c.fetch(ctx, wanted)
	}
	c.pods = wanted
	for i := range claims {
		if pod := wanted[podName{claims[i].Workload.Namespace, claims[i].Workload.Pod}]; pod != nil {
			claims[i].Owner = pod.owner
			claims[i].Owner.Labels = slices.Clone(pod.owner.Labels)
		}
	}
	var pods []model.Pod
	for _, pod := range wanted {
		if pod != nil {
			pods = append(pods, model.Pod{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, Labels: slices.Clone(pod.Labels)})
		}
	}
	slices.SortFunc(pods, func(a, b model.Pod) int { return cmp.Compare(a.UID, b.UID) })
	return pods, c.err
}

// ended notices a pod that another of the same name has replaced between two reads.
func (c *podCache) ended(pod *cachedPod) bool {
	_, found := podCgroup(c.machine.FS, pod.UID)
	pod.hadCgroup = pod.hadCgroup || found
	return pod.hadCgroup && !found
}

func (c *podCache) fetch(ctx context.Context, wanted map[podName]*cachedPod) (err error) {
	node, _ := c.machine.Getenv("K8S_NODE_NAME")
	if node == "" {
		return errors.New("K8S_NODE_NAME is not set")
	}
	if c.client == nil {
		kubeconfig, _ := c.machine.Getenv("KUBECONFIG")
		if c.client, err = kubeapi.Connect(kubeconfig); err != nil {
			c.client = nil
			return err
		}
	}
	// Half of the time is left for the claims to be handed over.
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	// Resource version 0 is answered from the server's cache, and never reaches etcd.
	body, err := c.client.Get().AbsPath("/api/v1/pods").SetHeader("Accept", metadataOnly).MaxRetries(0).
		Param("fieldSelector", fields.OneTermEqualSelector("spec.nodeName", node).String()).Param("resourceVersion", "0").DoRaw(ctx)
	if err != nil {
		return err
	}
	var list metav1.PartialObjectMetadataList
	if err := json.Unmarshal(body, &list); err != nil {
		return err
	}
	for _, item := range list.Items {
		name := podName{item.Namespace, item.Name}
		if _, ok := wanted[name]; !ok {
			continue
		}
		pod := &cachedPod{Pod: model.Pod{Namespace: item.Namespace, Name: item.Name, UID: string(item.UID)}, owner: ownerOf(&item, c.labels)}
		_, pod.hadCgroup = podCgroup(c.machine.FS, pod.UID)
		keys := slices.Sorted(maps.Keys(item.Labels))
		for _, key := range keys[:min(len(keys), maxLabels)] {
			pod.Labels = append(pod.Labels, model.Label{Key: key, Value: item.Labels[key]})
		}
		wanted[name] = pod
	}
	return nil
}
