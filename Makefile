# CONTRIBUTING.md explains these targets.

# A test that lacks Java, the S3 server or Chromium fails instead of skipping.
GO_TEST = HSHIFT_TEST_STRICT=1 go test
# The longest package begins first.
PACKAGES = ./test/hbase ./...
FUZZTIME ?= 30s
FUZZ ?= ./...
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
DIST ?= dist

.PHONY: build observer client dist docs proto test test-all lint bench fixtures cluster fuzz setup setup-java setup-engines setup-solr setup-s3 setup-legacy setup-releases setup-s3a setup-kms setup-browser setup-kdc setup-warehouse

build:
	CGO_ENABLED=0 go build -trimpath -o bin/ ./cmd/hshift

observer: setup-java
	bash observer/build.sh

client: setup-java
	bash client/build.sh

# Each archive has the jars too. `index attach` looks for the observer's beside the binary.
dist: setup-java
	rm -rf "$(DIST)"/hshift-* "$(DIST)/SHA256SUMS"
	bash observer/build.sh "$(DIST)/hshift-observer.jar"
	bash client/build.sh "$(DIST)/hshift-client.jar"
	@set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*}; arch=$${platform#*/}; name=hshift-$$os-$$arch; \
		echo "$$name"; \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch go build -trimpath -o "$(DIST)/$$name/" ./cmd/hshift; \
		cp LICENSE "$(DIST)"/hshift-*.jar "$(DIST)/$$name"; \
		GOOS=$$os GOARCH=$$arch bash .ci/notices >"$(DIST)/$$name/NOTICES"; \
		if [ $$os = windows ]; then \
			(cd "$(DIST)" && zip -qrX $$name.zip $$name); \
		else \
			tar -C "$(DIST)" --numeric-owner -czf "$(DIST)/$$name.tar.gz" $$name; \
		fi; \
		rm -r "$(DIST)/$$name"; \
	done
	cd "$(DIST)" && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) hshift-* >SHA256SUMS

docs:
	go test ./internal/cli -run TestReferenceIsUpToDate -update

proto:
	bash .ci/proto

# A fixed seed gives a commit the same verdict each time. test-all draws new ones.
test: setup
	RAPID_SEED=$${RAPID_SEED:-1} $(GO_TEST) -timeout 25m $(PACKAGES)

test-all: setup setup-legacy setup-releases setup-s3a setup-kms
	HSHIFT_TEST_ALL=1 $(GO_TEST) -timeout 4h $(PACKAGES)

lint: setup-solr setup-engines setup-warehouse
	bash .ci/lint

bench: setup-java setup-warehouse
	go run ./bench $(ARGS)

fixtures: setup-java
	go run ./test/cluster/fixtures $(ARGS)

cluster: setup-java
	go run ./test/cluster/serve $(ARGS)

# Go fuzzes one target at a time. By default it may spend a minute minimizing each new input.
fuzz:
	@set -e; for package in $$(go list $(FUZZ)); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			echo "$$package $$target"; \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1x $$package; \
		done; \
	done

setup: setup-kdc setup-java setup-engines setup-solr setup-s3 setup-browser setup-warehouse

setup-java:
	@bash test/cluster/setup.sh

setup-legacy: setup-java
	@bash test/cluster/legacy/setup.sh

setup-releases: setup-legacy
	@bash test/cluster/releases/setup.sh

setup-s3a: setup-java
	@bash test/cluster/s3a/setup.sh

setup-kms: setup-java
	@bash test/cluster/kms/setup.sh

setup-kdc:
	@bash test/cluster/kdc.sh

setup-engines: setup-java
	@bash test/cluster/engines/setup.sh

setup-solr: setup-java
	@bash test/solr/install.sh

setup-browser:
	@bash test/browser/install.sh

setup-s3:
	@bash test/s3/install.sh

setup-warehouse:
	@bash test/warehouse/install.sh
