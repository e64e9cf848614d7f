# CONTRIBUTING.md explains these targets.

# A test that lacks Java, the S3 server or Chromium fails instead of skipping.
GO_TEST = HSHIFT_TEST_STRICT=1 go test
FUZZTIME ?= 30s

.PHONY: build docs test test-all lint bench fixtures cluster fuzz setup-java setup-engines setup-s3 setup-legacy setup-browser setup-kdc

build:
	CGO_ENABLED=0 go build -trimpath -o bin/ ./cmd/hshift

docs:
	go test ./internal/cli -run TestReferenceIsUpToDate -update

test: setup-kdc setup-java setup-engines setup-s3 setup-browser
	$(GO_TEST) -timeout 20m ./...

test-all: setup-kdc setup-java setup-engines setup-s3 setup-browser setup-legacy
	HSHIFT_TEST_ALL=1 $(GO_TEST) -timeout 90m ./...

lint: setup-java
	bash .ci/lint

bench: setup-java
	go run ./bench $(ARGS)

fixtures: setup-java
	go run ./test/cluster/fixtures $(ARGS)

cluster: setup-java
	go run ./test/cluster/serve $(ARGS)

# Go fuzzes one target at a time.
fuzz:
	@set -e; for package in $$(go list ./...); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			echo "$$package $$target"; \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) $$package; \
		done; \
	done

setup-java:
	@bash test/cluster/setup.sh

setup-legacy: setup-java
	@bash test/cluster/legacy/setup.sh

setup-kdc:
	@bash test/cluster/kdc.sh

setup-engines: setup-java
	@bash test/cluster/engines/setup.sh

setup-browser:
	@bash test/browser/install.sh

setup-s3:
	@bash test/s3/install.sh
