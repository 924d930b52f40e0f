package kubelet

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// jobLabels name a job whose pods have another controller in between: a Job or a StatefulSet.
var jobLabels = []struct{ key, kind string }{
	{"jobset.sigs.k8s.io/jobset-name", "JobSet"},
	{"leaderworkerset.sigs.k8s.io/name", "LeaderWorkerSet"},
}

// ownerOf returns a pod's uid, its job, and those of the wanted labels that it has.
func ownerOf(pod *metav1.PartialObjectMetadata, wanted []string) model.Owner {
	owner := model.Owner{PodUID: string(pod.UID)}
	owner.JobKind, owner.JobName = jobOf(pod)
	for _, key := range wanted {
		if value := pod.Labels[key]; value != "" {
			owner.Labels = append(owner.Labels, model.Label{Key: key, Value: value})
		}
	}
	return owner
}

// jobOf goes by the pod alone, since reading its controller would need more rights.
func jobOf(pod *metav1.PartialObjectMetadata) (kind, name string) {
	for _, label := range jobLabels {
		if name := pod.Labels[label.key]; name != "" {
			return label.kind, name
		}
	}
	controller := metav1.GetControllerOfNoCopy(pod)
	if controller == nil || controller.Kind == "Node" { // a static pod's controller is its node
		return "", ""
	}
	if deployment, cut := strings.CutSuffix(controller.Name, "-"+pod.Labels["pod-template-hash"]); cut && controller.Kind == "ReplicaSet" {
		return "Deployment", deployment
	}
	return controller.Kind, controller.Name
}
