AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: A private amberdex search endpoint over an index in S3.

Parameters:
  Bucket:
    Type: String
    Description: The bucket that `amberdex publish` writes to.
  Prefix:
    Type: String
    Default: index
    AllowedPattern: "[A-Za-z0-9._/-]*[A-Za-z0-9._-]"
  Keys:
    Type: String
    NoEcho: true
    MinLength: 2
    Description: The JSON list that `amberdex key` prints. It holds hashes, not tokens.

Resources:
  Logs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      RetentionInDays: 30

  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal:
              Service: lambda.amazonaws.com
            Action: sts:AssumeRole
      Policies:
        - PolicyName: ReadIndexAndWriteLogs
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: s3:GetObject
                Resource:
                  - !Sub arn:${AWS::Partition}:s3:::${Bucket}/${Prefix}/manifest.json
                  - !Sub arn:${AWS::Partition}:s3:::${Bucket}/${Prefix}/data/*
              - Effect: Allow
                Action:
                  - logs:CreateLogStream
                  - logs:PutLogEvents
                Resource: !GetAtt Logs.Arn

  Search:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: ../../dist/amberdex-function.zip
      Handler: amberdex.aws_lambda.handler
      Runtime: python3.13
      Architectures: [x86_64]
      # One whole vCPU.
      MemorySize: 1769
      Timeout: 30
      EphemeralStorage:
        Size: 2048
      Role: !GetAtt Role.Arn
      LoggingConfig:
        LogGroup: !Ref Logs
      Environment:
        Variables:
          AMBERDEX_INDEX: !Sub s3://${Bucket}/${Prefix}
          AMBERDEX_KEYS: !Ref Keys
          ORT_DISABLE_TELEMETRY: "1"
      # The function checks the bearer key itself.
      FunctionUrlConfig:
        AuthType: NONE

Outputs:
  Url:
    Value: !GetAtt SearchUrl.FunctionUrl
