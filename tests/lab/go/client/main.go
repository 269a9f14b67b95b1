// What a controller or a pod sees of the cluster, through client-go's default transport and retries.
// It prints one line of JSON for each thing that it tried or saw.
//
// With a kubeconfig as its argument it is a controller. Without one it is a pod.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

const (
	namespace  = "default"
	period     = 500 * time.Millisecond
	timeout    = 10 * time.Second
	longestRun = 2 * time.Hour
)

type event struct {
	At    float64 `json:"at"`
	Took  float64 `json:"took"`
	Kind  string  `json:"kind"`
	Name  string  `json:"name"`
	Error string  `json:"error"`
}

var output sync.Mutex

func report(began time.Time, kind, name string, failure error) {
	line := event{At: float64(began.UnixMilli()) / 1000, Took: time.Since(began).Seconds(), Kind: kind, Name: name}
	if failure != nil {
		line.Error = failure.Error()
	}
	output.Lock()
	defer output.Unlock()
	if err := json.NewEncoder(os.Stdout).Encode(line); err != nil {
		log.Fatal(err)
	}
}

// The request does not end with the program, so that being stopped is never reported as a failure.
func try(kind, name string, request func(context.Context) error) bool {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	began := time.Now()
	err := request(ctx)
	report(began, kind, name, err)
	return err == nil
}

func pod(ctx context.Context, client kubernetes.Interface) {
	const name = "kubernetes.default.svc.cluster.local"
	go wait.Until(func() {
		try("lookup", name, func(ctx context.Context) error {
			_, err := net.DefaultResolver.LookupHost(ctx, name+".")
			return err
		})
	}, period, ctx.Done())
	wait.Until(func() {
		try("call", "", func(ctx context.Context) error {
			_, err := client.CoreV1().ConfigMaps(namespace).Get(ctx, "kube-root-ca.crt", meta.GetOptions{})
			return err
		})
	}, period, ctx.Done())
}

func controller(ctx context.Context, client kubernetes.Interface) {
	run := fmt.Sprintf("c%d", time.Now().UnixNano())
	go lead(ctx, client, run)
	go inform(ctx, client, run)
	maps, count := client.CoreV1().ConfigMaps(namespace), 0
	wait.Until(func() {
		count++
		name := fmt.Sprintf("%s-%d", run, count)
		object := &core.ConfigMap{ObjectMeta: meta.ObjectMeta{Name: name, Labels: map[string]string{"client": run}}}
		written := try("write", name, func(ctx context.Context) error {
			_, err := maps.Create(ctx, object, meta.CreateOptions{})
			return err
		})
		if written {
			try("read", name, func(ctx context.Context) error {
				_, err := maps.Get(ctx, name, meta.GetOptions{})
				return err
			})
		}
	}, period, ctx.Done())
}

// With the timing of the controller manager, which exits when it loses its lease.
func lead(ctx context.Context, client kubernetes.Interface, run string) {
	leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  meta.ObjectMeta{Namespace: namespace, Name: run},
			Client:     client.CoordinationV1(),
			LockConfig: resourcelock.ResourceLockConfig{Identity: run},
		},
		LeaseDuration: 15 * time.Second,
		RenewDeadline: 10 * time.Second,
		RetryPeriod:   2 * time.Second,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { report(time.Now(), "lease taken", run, nil) },
			OnStoppedLeading: func() {
				if ctx.Err() == nil {
					report(time.Now(), "lease lost", run, nil)
				}
			},
		},
	})
}

func inform(ctx context.Context, client kubernetes.Interface, run string) {
	ours := func(options *meta.ListOptions) { options.LabelSelector = "client=" + run }
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewFilteredListWatchFromClient(client.CoreV1().RESTClient(), "configmaps", namespace, ours),
		ObjectType:    &core.ConfigMap{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(object any) { report(time.Now(), "seen", object.(*core.ConfigMap).Name, nil) },
		},
	})
	informer.Run(ctx.Done())
}

func main() {
	kubeconfig, role := "", pod
	if len(os.Args) > 1 {
		kubeconfig, role = os.Args[1], controller
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, longestRun)
	defer cancel()
	role(ctx, kubernetes.NewForConfigOrDie(config))
}
